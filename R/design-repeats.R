# Labeled rows that are in `unlabeled_data` too, as when the whole data set is passed there.
#
# A *key* is a named list of the labeled rows' values in the columns on which rows are compared. A
# row's *twins* are the unlabeled rows that equal it there. The model's categories are factors in a
# key, and are compared whatever their spelling; other text may be long, and is compared as it is.

#' Count the labeled rows once
#' @param design A design whose `unlabeled` rows are a data frame.
#' @param rows Result of [split_labeled()].
#' @param used Character vector of the columns that the estimate is known to read.
#' @param true Character vector of the columns of true values.
#' @return `rows`, with the `unlabeled` rows of that data frame, and a `note` if any are left out.
#' @noRd
drop_repeated_rows <- function(design, rows, used, true) {
  other <- design$unlabeled
  rows$unlabeled <- all_rows(other)
  columns <- attr(design$data, "names")
  shared <- vector_columns(design$data, vector_columns(other, columns[!columns %in% true]))
  # One row without a twin settles it, and the first usually is one.
  numbers <- Filter(is.numeric, .subset(design$data, shared[shared %in% used]))
  first <- lapply(numbers, `[`, row_numbers(rows$labeled)[1L])
  if (count_twins(first, other) == 0L) {
    return(rows)
  }
  keys <- repeat_keys(design, rows$labeled, shared, used)
  repeats <- find_repeats(keys, list(probe_for_twins(other, lapply(keys, rarest_row))), other)
  if (length(repeats)) {
    rows$unlabeled <- rows_without(other, repeats[[1L]])
    rows$note <- c(rows$note, note_repeats(rows$labeled))
  }
  rows
}

#' @param labeled Row set.
#' @noRd
note_repeats <- function(labeled) {
  note <- sprintf(
    "All %s labeled rows are in `unlabeled_data` too, and are left out of it.",
    format_count(row_count(labeled))
  )
  rlang::inform(note, class = "rectify_message_repeated")
  note
}

#' @param data Plain data frame.
#' @param columns Character vector.
#' @return Those of `columns` that `data` has as atomic vectors.
#' @noRd
vector_columns <- function(data, columns) {
  columns <- columns[match(columns, attr(data, "names"), 0L) > 0L]
  columns[vapply(.subset(data, columns), function(x) is.atomic(x) && is.null(dim(x)), NA)]
}

#' @param x Atomic vector.
#' @return Text for a factor, and otherwise the values without their attributes.
#' @noRd
bare_values <- function(x) {
  if (is.object(x) && is.factor(x)) levels(x)[x] else as.vector(unclass(x))
}

#' Values in the form in which a key holds them
#' @inheritParams bare_values
#' @param is_category Flag.
#' @noRd
key_values <- function(x, is_category) {
  if (!is_category) {
    return(bare_values(x))
  }
  x <- as_category(x)
  factor(class_key(levels(x)))[x]
}

#' @inheritParams vector_columns
#' @inheritParams tells_rows_apart
#' @return The columns of `data` that `key` has, in its form.
#' @noRd
key_columns <- function(data, key) {
  Map(key_values, .subset(data, names(key)), lapply(key, is.factor))
}

#' The keys to try in turn: the model's columns, and then any others too
#'
#' The rows of a cluster may share the model's columns by design, so they get only the second key.
#' @inheritParams vector_columns
#' @inheritParams note_repeats
#' @inheritParams drop_repeated_rows
#' @noRd
repeat_keys <- function(design, labeled, columns, used) {
  own <- lapply(.subset(design$data, columns), function(x) in_rows(bare_values(x), labeled))
  is_used <- columns %in% used
  is_category <- function(x) is.character(x) && length(unique(x)) <= length(x) / 2
  own[is_used] <- lapply(own[is_used], function(x) key_values(x, is_category(x)))
  # A column that numbers the rows, or names the sample, says nothing of which row is which.
  identifies <- function(x) !isTRUE(all(x == x[1L]) || is.numeric(x) && all(x == seq_along(x)))
  keys <- list(own[is_used], own[is_used | vapply(own, identifies, NA)])
  Filter(tells_rows_apart, if (is.null(design$columns$cluster)) unique(keys) else keys[2L])
}

#' Twins are evidence only among rows that are seldom equal by chance
#' @param key A key.
#' @noRd
tells_rows_apart <- function(key) {
  length(key) > 0L && max(row_codes(key)) > length(key[[1L]]) / 2
}

#' @inheritParams tells_rows_apart
#' @noRd
rarest_row <- function(key) {
  codes <- row_codes(key)
  lapply(key, `[`, match(which.min(tabulate(codes)), codes))
}

#' A cheap look at some unlabeled rows, which spares most data a search
#' @inheritParams vector_columns
#' @param probes List of results of [rarest_row()].
#' @return A list of the number of `rows`, the probes' `columns` that they have, and each probe's
#'   number of `twins` in those.
#' @noRd
probe_for_twins <- function(data, probes) {
  columns <- vector_columns(data, unique(as.character(unlist(lapply(probes, names)))))
  count <- function(probe) as.double(count_twins(probe[names(probe) %in% columns], data))
  list(rows = all_rows(data), columns = columns, twins = vapply(probes, count, 0))
}

#' @param row Named list of single values.
#' @inheritParams vector_columns
#' @noRd
count_twins <- function(row, data) {
  rows <- all_rows(data)
  # Fractions are the likeliest to rule out every row at once.
  is_double <- vapply(row, is.double, NA)
  for (name in names(c(row[is_double], row[!is_double]))) {
    values <- bare_values(key_values(in_rows(.subset2(data, name), rows), is.factor(row[[name]])))
    value <- bare_values(row[[name]])
    equal <- which(if (is.na(value)) is.na(values) else values == value)
    if (!length(equal)) {
      return(0L)
    }
    rows <- row_numbers(rows)[equal]
  }
  row_count(rows)
}

#' A twin for every labeled row, if chance can't explain that each has one
#' @param keys Result of [repeat_keys()].
#' @param probed List with a result of [probe_for_twins()] for each partition that is not empty.
#' @param other The unlabeled rows: a plain data frame, or partitions with their `sizes`.
#' @return `NULL`, or a list with the part of a key that each partition repeats.
#' @noRd
find_repeats <- function(keys, probed, other) {
  most_twins <- 20L
  columns <- Reduce(intersect, lapply(probed, `[[`, "columns"))
  twins <- Reduce(`+`, lapply(probed, `[[`, "twins"))
  keys <- lapply(keys[twins %in% seq_len(most_twins)], function(key) key[names(key) %in% columns])
  for (key in Filter(tells_rows_apart, unique(keys))) {
    repeats <- repeats_of_key(key, other)
    if (length(repeats)) {
      return(repeats)
    }
  }
}

#' Were the samples independent, the labeled rows would be a random subset of themselves and some
#' control rows. That is a coin toss for each row, given the number of heads. So the chance that no
#' set of equal rows is more than half labeled is at most a product of binomial tails, over the
#' chance of that number.
#' @inheritParams tells_rows_apart
#' @inheritParams find_repeats
#' @noRd
repeats_of_key <- function(key, other) {
  count <- length(key[[1L]])
  controls <- lapply(thin_frames(other, count, names(key)), key_columns, key)
  compared <- stack_fields(c(list(key), controls))
  codes <- row_codes(compared)
  sets <- lapply(compared, `[`, !duplicated(codes))
  labeled <- tabulate(codes[seq_len(count)], max(codes))
  add <- function(found, twins, index) {
    twins <- twins %||% 0
    taken <- pmin(twins, pmax(labeled - found$twins, 0))
    found$repeats[[index]] <- lapply(sets, rep, taken)
    replace(found, "twins", list(found$twins + twins))
  }
  found <- list(twins = 0, repeats = list())
  found <- if (is_partitions(other)) {
    fold_partitions(other, count_in_sets, add, found, sets)
  } else {
    add(found, count_in_sets(other, sets), 1L)
  }
  share <- count / length(codes)
  tails <- stats::pbinom((labeled + found$twins) %/% 2, tabulate(codes), share, log.p = TRUE)
  log_chance <- sum(tails) - stats::dbinom(count, length(codes), share, log = TRUE)
  if (all(found$twins >= labeled) && log_chance < log(1e-8)) found$repeats
}

#' @inheritParams vector_columns
#' @param table Named list of columns, from [key_values()].
#' @return For each row of `data`, the first row of `table` that equals it, or `NA`.
#' @noRd
match_rows <- function(data, table) {
  values <- key_columns(data, table)
  rows <- seq_len(nrow(data))
  for (name in names(table)) {
    rows <- rows[values[[name]][rows] %in% table[[name]]]
  }
  codes <- row_codes(Map(function(x, y) c(x, y[rows]), table, values))
  own <- seq_along(table[[1L]])
  replace(rep(NA_integer_, nrow(data)), rows, match(codes[-own], codes[own]))
}

#' @inheritParams match_rows
#' @noRd
count_in_sets <- function(data, table) {
  tabulate(match_rows(data, table), length(table[[1L]]))
}

#' The rows of `data` that are left when each row of `table` takes one twin away
#' @inheritParams match_rows
#' @noRd
rows_without <- function(data, table) {
  set <- match_rows(data, table)
  twins <- order(set, na.last = NA)
  wanted <- count_in_sets(new_frame(table), table)
  setdiff(seq_along(set), twins[sequence(rle(set[twins])$lengths) <= wanted[set[twins]]])
}
