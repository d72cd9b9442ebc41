# What kinds of column there are. A column's *values* are numbers (a vector or a matrix, perhaps of
# dates or durations), logicals, or a factor from as_category(). Its *type* is the plain data that
# learn_type() takes from it, by which cast_column() makes any other column mean the same.

# The first entry whose `is(x)` holds is the type of x. `learn(x)` gives what there is to remember,
# and `cast(x, type, name, arg)` converts x, or gives `NULL` if it can't. `holds` is for messages.
column_types <- list(
  labelled = list(
    holds = "labelled codes",
    is = function(x) inherits(x, "haven_labelled") && is.factor(as_values(x)),
    learn = function(x) list(codes = attr(x, "labels", exact = TRUE)),
    cast = function(x, type, name, arg) {
      codes <- type$codes
      classes <- if (!identical(attr(x, "labels", exact = TRUE), codes)) as_category(as_values(x))
      positions <- if (!is.null(classes)) match_levels(classes, names(codes), codes)
      is_matched <- length(positions) && !anyNA(positions[level_counts(classes) > 0L])
      values <- if (is_matched) unname(codes)[positions][classes] else plain_column(x)
      structure(values, labels = codes, class = c("haven_labelled", "vctrs_vctr", typeof(values)))
    }
  ),
  factor = list(
    holds = "classes",
    is = is.factor,
    learn = function(x) list(levels = levels(x), is_ordered = is.ordered(x)),
    cast = function(x, type, name, arg) cast_factor(x, type)
  ),
  text = list(
    holds = "text",
    is = is.character,
    cast = function(x, type, name, arg) {
      as.character(if (is.character(x) || is.factor(x)) plain_column(x) else as_values(x))
    }
  ),
  date = list(
    holds = "dates",
    is = function(x) inherits(x, "Date"),
    cast = function(x, type, name, arg) {
      if (inherits(x, "POSIXt")) as.Date(as.POSIXlt(x)) else cast_dates(x)
    }
  ),
  time = list(
    holds = "times",
    is = function(x) inherits(x, "POSIXt"),
    learn = function(x) list(zone = c(attr(x, "tzone"), "")[1L]),
    cast = function(x, type, name, arg) {
      if (inherits(x, "POSIXt") || is.numeric(x)) {
        return(.POSIXct(as.double(plain_column(x)), type$zone))
      }
      days <- cast_dates(x)
      if (!is.null(days)) as.POSIXct(format(days), type$zone, format = "%Y-%m-%d")
    }
  ),
  duration = list(
    holds = "durations",
    is = function(x) inherits(x, "difftime"),
    learn = function(x) list(units = units(x)),
    cast = function(x, type, name, arg) {
      numbers <- if (inherits(x, "difftime")) as.double(x, type$units) else cast_numbers(x)
      if (!is.null(numbers)) .difftime(numbers, type$units)
    }
  ),
  versus = list(
    holds = "pairs from versus()",
    is = function(x) is_pairs(x),
    cast = function(x, type, name, arg) if (is_pairs(x)) recode_pairs(x, type$levels)
  ),
  number = list(
    holds = "numbers",
    is = function(x) TRUE,
    learn = function(x) list(column_names = if (NCOL(x) > 1L) colnames(x)),
    cast = function(x, type, name, arg) {
      x <- cast_numbers(x)
      if (is.null(x) || is.null(type$column_names)) x else match_columns(x, type, name, arg)
    }
  )
)

#' @param x Vector or matrix.
#' @return A list of the `type`'s name, the `width`, and whatever else the type remembers.
#' @noRd
learn_type <- function(x) {
  if (is.null(attributes(x)) && !is.character(x)) {
    return(list(type = "number", width = 1L, column_names = NULL))
  }
  type <- if (is.object(x) || is.character(x)) type_name(x) else "number"
  learn <- column_types[[type]]$learn
  c(list(type = type, width = NCOL(x)), if (!is.null(learn)) learn(x))
}

#' @inheritParams learn_type
#' @noRd
type_name <- function(x) {
  names(column_types)[Position(function(type) type$is(x), column_types)]
}

#' @inheritParams learn_type
#' @param type Result of [learn_type()].
#' @param name String; the column's name.
#' @param arg String; the name of the argument that holds its data frame.
#' @noRd
cast_column <- function(x, type, name, arg) {
  cast <- if (NCOL(x) == type$width) column_types[[type$type]]$cast(x, type, name, arg)
  if (!is.null(cast)) {
    return(cast)
  }
  holds <- function(type, width) {
    if (width == 1L) column_types[[type]]$holds else paste(width, "columns")
  }
  text <- if (is.factor(x) || is.character(x)) observed_classes(as_category(x))
  example <- utils::head(text[order(!is.na(suppressWarnings(as.numeric(text))))], 1L)
  found <- holds(if (length(text)) "text" else type_name(x), NCOL(x))
  abort_rectify(
    "type",
    c(
      "{.var {name}} in {.arg {arg}} must hold {holds(type$type, type$width)}, not {found}.",
      i = if (length(example)) "One of its values is {.val {example}}."
    )
  )
}

#' @param columns Named list or data frame.
#' @param types Named list of results of [learn_type()], for some of them.
#' @inheritParams cast_column
#' @noRd
cast_columns <- function(columns, types, arg) {
  for (name in intersect(names(types), names(columns))) {
    if (is_column(columns[[name]], NROW(columns[[name]]))) {
      columns[[name]] <- cast_column(columns[[name]], types[[name]], name, arg)
    }
  }
  columns
}

#' Is this a vector of text or numbers, or a matrix of numbers, with so many rows?
#' @param x Anything.
#' @param rows Integer.
#' @noRd
is_column <- function(x, rows) {
  is_numbers <- typeof(x) %in% c("logical", "integer", "double") && length(dim(x)) <= 2L
  (is_numbers || is.character(x) && NCOL(x) == 1L) && NROW(x) == rows
}

#' A factor with a type's levels, followed by any others that occur
#' @inheritParams cast_column
#' @noRd
cast_factor <- function(x, type) {
  known <- type$levels
  is_withheld <- isTRUE(type$is_partial) && all(known %in% levels(x))
  if (is.factor(x) && (identical(levels(x), known) || is_withheld)) {
    return(new_factor(x, levels(x), type$is_ordered))
  }
  cast <- recode_classes(as_values(x), known, type$codes, type$is_ordered)
  # A call or a model may tell apart levels that cleaning would join or blank.
  if ((is.factor(x) || is.character(x)) && !identical(clean_text(known), known)) {
    exact <- match(x, known)
    codes <- replace(unclass(cast), !is.na(exact), exact[!is.na(exact)])
    cast <- new_factor(codes, levels(cast), type$is_ordered)
  }
  cast
}

#' Numbers as they are, and text if all of it reads as numbers; otherwise `NULL`
#' @inheritParams learn_type
#' @noRd
cast_numbers <- function(x) {
  source <- attr(x, "source")
  x <- plain_column(if (is.numeric(source)) source else x)
  if (is.character(x) || is.factor(x)) {
    x <- as_category(x)
    numbers <- suppressWarnings(as.numeric(class_key(levels(x))))
    return(if (!anyNA(numbers[level_counts(x) > 0L])) numbers[x])
  }
  if (!is.null(attr(x, "value_labels"))) {
    attr(x, "value_labels") <- NULL
  }
  if (!inherits(x, c("Date", "POSIXct", "difftime"))) x
}

#' Dates as they are, numbers as days, and text if all of it is like 2020-12-31; otherwise `NULL`
#' @inheritParams learn_type
#' @noRd
cast_dates <- function(x) {
  if (is.character(x) || is.factor(x)) {
    x <- as_category(x)
    days <- as.Date(replace(levels(x), nchar(levels(x)) != 10L, NA), "%Y-%m-%d")
    return(if (!anyNA(days[level_counts(x) > 0L])) days[as.integer(x)])
  }
  days <- if (inherits(x, "Date")) x else cast_numbers(x)
  if (!is.null(days)) .Date(days)
}

#' A matrix's columns by name, where both it and the fit have names
#' @inheritParams cast_column
#' @noRd
match_columns <- function(x, type, name, arg) {
  known <- type$column_names
  if (is.null(colnames(x)) || identical(colnames(x), known) || anyDuplicated(known)) {
    return(x)
  }
  order <- match_classes(known, colnames(x))
  if (anyNA(order)) {
    absent <- first_few(known[is.na(order)])
    abort_rectify("type", "{.var {name}} in {.arg {arg}} lacks the column{?s} {.val {absent}}.")
  }
  x[, order, drop = FALSE]
}

#' Does nearly every row have a level of its own, which a saved fit would give away?
#' @param x Factor.
#' @noRd
is_identifier <- function(x) {
  counts <- level_counts(x)
  sum(counts > 0L) >= 20L && sum(counts > 0L) > 0.9 * sum(counts)
}

#' Strip the classes whose arithmetic differs from that of their values
#' @param x Vector or matrix.
#' @noRd
plain_column <- function(x) {
  if (!is.object(x)) {
    return(x)
  }
  if (inherits(x, "integer64")) {
    need_package("bit64", "to read integer64 columns")
    return(as.double(x))
  }
  if (inherits(x, "haven_labelled")) {
    values <- as.vector(unclass(x))
    values[values %in% attr(x, "na_values")] <- NA
    range <- attr(x, "na_range")
    if (!is.null(range)) {
      values[which(values >= range[1L] & values <= range[2L])] <- NA
    }
    return(values)
  }
  if (inherits(x, "POSIXlt")) as.POSIXct(x) else x
}

#' A column's values. Text, and numbers that all have value labels, become a factor.
#' @param x Vector or matrix.
#' @inheritParams as_category
#' @noRd
as_values <- function(x, check = identity) {
  if (!is.object(x) && !is.character(x)) {
    return(x)
  }
  codes <- if (inherits(x, "haven_labelled")) attr(x, "labels", exact = TRUE)
  x <- plain_column(x)
  is_labelled <- length(names(codes)) > 0L
  if (is_labelled) {
    attr(x, "value_labels") <- codes
  }
  is_classes <- is.character(x) || is.factor(x) || is_labelled && all(x %in% c(codes, NA))
  if (is_classes) as_category(x, check) else x
}

#' @param x Values.
#' @return A logical vector with an entry for each row.
#' @noRd
is_missing_value <- function(x) {
  if (is.matrix(x)) rowSums(is.na(x)) > 0 else is.na(x)
}

#' One column beneath another, in the first one's type
#' @param first,second Columns of any kind.
#' @inheritParams cast_column
#' @noRd
join_columns <- function(first, second, name, arg) {
  if (is.list(first)) {
    return(if (is.data.frame(first)) rbind(first, second) else c(first, second))
  }
  if (all(is.na(first)) && !is.object(first) && !is.matrix(first)) {
    first <- take_rows(second, rep(NA_integer_, length(first)))
  }
  type <- learn_type(first)
  first <- cast_column(first, type, name, arg)
  second <- cast_column(second, type, name, arg)
  if (is.matrix(first)) {
    return(rbind(first, second))
  }
  `attributes<-`(c(unclass(first), unclass(second)), attributes(unname(second)))
}

#' The rows of `other` beneath those of `data`, with `NA` in any column that they lack
#' @param data,other Plain data frames.
#' @param is_strict Flag; is a column whose types clash an error? Otherwise it becomes text.
#' @noRd
join_frames <- function(data, other, is_strict = TRUE) {
  join <- function(first, name) {
    second <- other[[name]]
    if (all(is.na(second))) {
      return(take_rows(first, c(seq_len(nrow(data)), rep(NA_integer_, nrow(other)))))
    }
    tryCatch(join_columns(first, second, name, "unlabeled_data"), rectify_error = function(error) {
      if (is_strict || is.matrix(first) || is.matrix(second)) {
        stop(error)
      }
      c(as.character(first), as.character(second))
    })
  }
  new_frame(Map(join, data, names(data)), nrow(data) + nrow(other))
}

# C reads *native columns* in place: each is a list of the vectors to multiply (src/glue/frame.h).

#' One native column for each column of numbers
#' @param x Vector or matrix.
#' @noRd
number_columns <- function(x) {
  if (is.matrix(x)) {
    lapply(seq_len(ncol(x)), function(j) list(list(x, j)))
  } else {
    list(list(list(x, 1L)))
  }
}

#' One native column for each column of a table that has a row for each code
#' @param codes Factor or integer vector.
#' @param table Numeric vector or matrix.
#' @noRd
lookup_columns <- function(codes, table) {
  if (!is.matrix(table)) {
    dim(table) <- c(length(table), 1L)
  }
  lapply(seq_len(ncol(table)), function(j) list(list(codes, as.double(table[, j]))))
}

#' A native column that indicates each of some classes
#' @param x Factor.
#' @param chosen Integer vector of classes.
#' @param classes Integer vector; each level's class, or `NA` for none.
#' @noRd
level_columns <- function(x, chosen, classes = seq_len(nlevels(x))) {
  lookup_columns(x, outer(replace(classes, is.na(classes), 0L), chosen, `==`))
}

#' @param columns List of native columns.
#' @param rows Row set.
#' @noRd
load_columns <- function(columns, rows) {
  .Call(ffi_load_columns, columns, rows, native_runtime())
}
