# An *outcome* is a variable that has `classes`, or none if it is a measurement. Of two classes the
# second is modelled. `is_numeric` says that its values are numbers, or classes that spell 0 and 1.
# `unseen` are a factor's levels that no row with an outcome has. A censored outcome has a
# `horizon`.

most_classes <- 100L

#' The values of an outcome or a treatment
#'
#' A call must not make one out of none, as `y == "a"` would out of blank text.
#' @inheritParams evaluate
#' @param read [evaluate()] or [evaluate_new()].
#' @param takes_times Flag; can the caller use a `Surv` object?
#' @noRd
read_outcome <- function(expression, data, arg = "data", read = evaluate, takes_times = FALSE) {
  x <- read(expression, data, arg)
  if (inherits(x, "Surv")) {
    if (takes_times) {
      return(x)
    }
    abort_rectify(
      "outcome",
      c(
        "The outcome {.var {expression$name}} is a censored time, which needs its own model.",
        i = "For a Cox model on predicted values, use {.code ipd_boot(function(d) \\
             coef(survival::coxph(Surv(time, status) ~ x, d)), data, predicted = c(status = \\
             \"status_hat\"))}.",
        i = "Do not drop the censored rows: that biases every risk."
      )
    )
  }
  check_one_column(x, expression$name)
  if (is.call(expression$expr) && !"is.na" %in% all.names(expression$expr)) {
    x[all_inputs_missing(expression, data)] <- NA
  }
  class_values(x, expression$name)
}

#' @inheritParams evaluate
#' @noRd
all_inputs_missing <- function(expression, data) {
  inputs <- Filter(is.atomic, .subset(data, expression$inputs))
  Reduce(`&`, lapply(inputs, function(x) is_missing_value(as_values(x))), length(inputs) > 0L)
}

#' [as_values()] for a column that may hold classes, but not free text
#' @param x Vector or matrix.
#' @param name String; its name.
#' @noRd
class_values <- function(x, name) {
  most_spellings <- 10000L
  as_values(x, function(distinct) {
    if (length(distinct) > most_spellings) {
      check_not_numbers(as.character(distinct[seq_len(most_spellings)]), name)
      abort_rectify(
        "limit",
        c(
          "{.var {name}} holds {length(distinct)} different texts, so it is not a class.",
          i = "The limit is {most_spellings}. Reduce free text to the class that it names."
        )
      )
    }
    distinct
  })
}

#' @inheritParams learn_variable
#' @param keeps_unseen Flag; are a factor's other levels classes too?
#' @noRd
learn_outcome <- function(expression, x, rows, keeps_unseen = FALSE) {
  if (!is.factor(x)) {
    is_binary <- is_zero_one(in_rows(x, rows))
    classes <- if (is_binary) as.character(if (is.logical(x)) c(FALSE, TRUE) else 0:1)
    return(c(expression, learn_type(x), list(classes = classes, is_numeric = TRUE)))
  }
  name <- expression$name
  source <- attr(x, "source")
  if (!is.numeric(source)) {
    check_not_numbers(levels(x), name)
  }
  seen <- observed_classes(x, rows)
  check_limit(length(seen), most_classes, paste0("classes of `", name, "`"))
  keys <- class_key(levels(x))
  declared <- if (is.null(source)) levels(x)[!duplicated(keys)] else seen
  declared[match_classes(seen, declared)] <- seen
  classes <- if (keeps_unseen && length(declared) <= most_classes) declared else seen
  codes <- value_labels(x)
  is_zero_one <- all(class_key(classes) %in% c("0", "1"))
  is_coded <- setequal(codes, 0:1) && length(codes) == 2L
  if (length(classes) < 2L && (is_zero_one || is_coded)) {
    classes <- if (is_coded) clean_text(names(sort(codes))) else c("0", "1")
  }
  # Zero comes before one, and case must not decide the order of a factor made from untidy text.
  if (is_zero_one || is.null(source) && anyDuplicated(keys) && is_alphabetical(levels(x))) {
    classes <- classes[text_order(classes)]
  }
  counts <- class_counts(x, classes, rows)
  warn_about_classes(name, classes, counts)
  c(
    expression,
    factor_type(x, classes),
    list(
      classes = classes,
      is_numeric = is_zero_one || is_coded,
      unseen = setdiff(declared, c(seen, if (keeps_unseen) classes)),
      rarest = `names<-`(min(counts), classes[which.min(counts)])
    )
  )
}

#' @param x Values.
#' @noRd
is_zero_one <- function(x) {
  (is.numeric(x) || is.logical(x)) &&
    min(x, 0, na.rm = TRUE) == 0 &&
    max(x, 1, na.rm = TRUE) == 1 &&
    sum(x == 0, na.rm = TRUE) + sum(x == 1, na.rm = TRUE) == sum(!is.na(x))
}

#' Numbers that start at 0 and pass 2 are amounts, though a regression must still choose a model
#' @inheritParams is_zero_one
#' @noRd
is_counts <- function(x) {
  is.numeric(x) && min(x) == 0 && max(x) > 2
}

#' Refuse a few small whole numbers, which could be classes, unless the formula says what they are
#' @inheritParams learn_variable
#' @param advice String, or `NULL`.
#' @noRd
check_not_codes <- function(expression, x, rows, advice = NULL) {
  if (!is.numeric(x) || rlang::is_call(expression$expr, c("as.numeric", "as.double"))) {
    return(invisible())
  }
  y <- as.vector(in_rows(x, rows))
  is_small <- max(y) <= 20 && min(y) >= -20 && min(y) < max(y) && y[1L] == round(y[1L])
  if (is_small && !is_zero_one(y) && all(y == round(y)) && length(unique(y)) <= 12L) {
    name <- expression$name
    abort_rectify(
      "model",
      c(
        "{.var {name}} holds a few whole numbers ({first_few(sort(unique(y)))}), which could be \\
         classes or amounts.",
        i = "In the formula, write {.code factor({name})} for classes, or {.code \\
             as.numeric({name})} for amounts.",
        i = if (!is.null(advice)) "{advice}"
      )
    )
  }
}

#' Classes that may not be the ones that were meant
#' @param name String; the outcome's name.
#' @param classes Character vector.
#' @param counts Integer vector of their rows.
#' @noRd
warn_about_classes <- function(name, classes, counts) {
  keys <- class_key(classes)
  blank <- classes[keys %in% c("na", "n/a", "#n/a", "nan", "null", ".")]
  if (length(blank)) {
    warn_rectify(
      "class",
      c(
        "The text {.val {blank}} was taken for a class of {.var {name}}.",
        i = "If it marks rows that have no label, set them to NA."
      )
    )
  }
  if (length(classes) < 3L) {
    return(invisible())
  }
  # A word that begins a commoner one, or lacks or adds one letter, is likely to be the same word.
  slips <- utils::adist(keys, costs = list(ins = 1, del = 1, sub = 2)) == 1 & nchar(keys) > 3L
  is_alike <- (outer(keys, keys, function(a, b) startsWith(b, a)) | slips) &
    outer(counts, counts, function(own, other) own > 0L & own < other / 2)
  is_word <- !grepl("[^\\p{L} ]", keys, perl = TRUE)
  pairs <- which(is_alike & outer(is_word, is_word), arr.ind = TRUE)
  if (nrow(pairs)) {
    rare <- pairs[1L, 1L]
    warn_rectify(
      "class",
      c(
        "{.var {name}} is {.val {classes[rare]}} in {counts[rare]} row{?s}, which looks like \\
         {.val {classes[pairs[1L, 2L]]}} but counts as a class of its own.",
        i = "If they are one class, give them one spelling."
      )
    )
  }
}

#' @param outcome Result of [learn_outcome()].
#' @noRd
outcome_kind <- function(outcome) {
  c("continuous", "binary", "binary", "multiclass")[min(length(outcome$classes), 3L) + 1L]
}

#' The positions of the classes whose probabilities describe an outcome
#' @inheritParams outcome_kind
#' @noRd
outcome_outputs <- function(outcome) {
  if (length(outcome$classes) > 2L) seq_along(outcome$classes) else 2L
}

#' An outcome's native columns: itself, or an indicator for each of some classes
#' @inheritParams outcome_kind
#' @param x Its values.
#' @param outputs Integer vector of positions among the classes.
#' @param rows Row set, in which any other class is refused.
#' @inheritParams evaluate
#' @noRd
outcome_columns <- function(outcome, x, outputs, rows, arg) {
  x <- cast_variable(outcome, x, arg)
  if (!is.factor(x)) {
    return(number_columns(x))
  }
  unknown <- first_few(new_levels(outcome, x, row_numbers(rows)))
  if (length(unknown)) {
    abort_rectify(
      "mismatch",
      c(
        "{.var {outcome$name}} holds {.val {unknown}} in {.arg {arg}}.",
        i = "It must be one of {.val {outcome$classes}}."
      )
    )
  }
  level_columns(x, outputs)
}

#' @param name String; the outcome's name.
#' @param value Its only value.
#' @noRd
abort_constant_outcome <- function(name, value) {
  abort_rectify(
    "constant",
    c(
      "{.var {name}} is {.val {value}} in every row that has it, so there is nothing to model.",
      i = "More rows are needed. For a proportion, {.code ipd(model = \"mean\")} gives an interval."
    )
  )
}

#' @param probabilities Numeric vector or matrix, as [outcome_outputs()] describes.
#' @param classes Character vector.
#' @noRd
likeliest_class <- function(probabilities, classes) {
  is_binary <- NCOL(probabilities) == 1L
  new_factor(
    if (is_binary) 1L + c(probabilities > 0.5) else max.col(probabilities, "first"),
    classes
  )
}
