most_classes <- 100L

#' The outcome's values in `data`. Value labels, as haven reads them, make classes.
#' @param study Result of [ipd_study()].
#' @param model String or `NULL`.
#' @noRd
ipd_outcome_values <- function(study, model) {
  values <- evaluate_column(study$outcome, study$data, study$env)
  if (NCOL(values) != 1L) {
    abort_rectify(
      "outcome",
      "The outcome {.var {expression_name(study$outcome)}} must be one column."
    )
  }
  # A call must not make an outcome out of none, as `y == "a"` would out of blank text.
  if (is.call(study$outcome) && !"is.na" %in% all.names(study$outcome)) {
    values[all_inputs_missing(study)] <- NA
  }
  named <- attr(values, "value_labels")
  takes_classes <- is.null(model) || model %in% c("mean", "logistic", "multinomial")
  if (length(named) && takes_classes && all(values %in% c(named, NA))) {
    return(as_values(values, as_classes = TRUE))
  }
  as_values(values)
}

#' The rows in which every column that the outcome is computed from is missing
#' @inheritParams ipd_outcome_values
#' @noRd
all_inputs_missing <- function(study) {
  inputs <- intersect(all.vars(study$outcome), names(study$data))
  Reduce(`&`, missing_in_columns(study$data, inputs), length(inputs) > 0L)
}

#' @param data Plain data frame.
#' @param columns Character vector of its columns' names.
#' @return A list with a logical vector for each.
#' @noRd
missing_in_columns <- function(data, columns) {
  lapply(columns, function(name) {
    is_missing_value(as_values(evaluate_column(as.symbol(name), data, emptyenv())))
  })
}

#' Learn from the labeled rows what the outcome is, and choose the model
#' @param values Result of [ipd_outcome_values()].
#' @param labeled Row set.
#' @param model String or `NULL`.
#' @param name String; the outcome's name.
#' @return A list of `name`, `model`, `classes` (`NULL` for a measurement), `shown` (their names in
#'   results), `outputs` (the positions of the classes that have a column), `is_numeric`,
#'   `unlabeled_classes` (a factor's other levels) and the native `columns`.
#' @noRd
ipd_outcome <- function(values, labeled, model, name) {
  if (!is_classes(values)) {
    y <- as.vector(unclass(in_rows(values, labeled)))
    is_binary <- all(y == 0 | y == 1)
    model <- model %||% model_for_numbers(y, is_binary, name)
    if (model != "multinomial" && (model != "logistic" || all(y >= 0 & y <= 1))) {
      return(numeric_outcome(values, y, is_binary, model, name))
    }
    check_class_codes(y, model, name)
    values <- as_values(values, as_classes = TRUE)
  }
  class_outcome(values, labeled, model, name)
}

#' @param y Numeric vector of the labeled outcomes.
#' @param is_binary Flag; is each 0 or 1?
#' @inheritParams ipd_outcome
#' @noRd
model_for_numbers <- function(y, is_binary, name) {
  if (is_binary) {
    return("logistic")
  }
  if (max(abs(y)) <= 20 && all(y == round(y)) && length(unique(y)) <= 12L) {
    seen <- first_few(sort(unique(y)))
    abort_rectify(
      "model",
      c(
        "{.var {name}} holds a few whole numbers ({seen}), which could be classes, counts or \\
         scores.",
        i = "Say which with {.arg model}: \"multinomial\", \"logistic\", \"poisson\" or \"ols\"."
      )
    )
  }
  "ols"
}

#' @inheritParams model_for_numbers
#' @inheritParams ipd_outcome
#' @noRd
check_class_codes <- function(y, model, name) {
  if (any(y != round(y))) {
    abort_rectify(
      "outcome",
      c(
        "The {model} model needs classes, but {.var {name}} holds values such as \\
         {y[y != round(y)][1]}.",
        i = "For a measurement, use {.code model = \"ols\"}."
      )
    )
  }
}

#' @inheritParams model_for_numbers
#' @inheritParams ipd_outcome
#' @noRd
numeric_outcome <- function(values, y, is_binary, model, name) {
  if (model == "poisson" && min(y) < 0) {
    abort_rectify(
      "outcome",
      "The poisson model needs counts, but {.var {name}} goes down to {min(y)}."
    )
  }
  is_proportion <- is_binary && model == "mean"
  if (min(y) == max(y) && !is_proportion) {
    abort_constant_outcome(name, y[1L])
  }
  has_classes <- model == "logistic" || is_binary && model != "quantile"
  classes <- if (has_classes) c("0", "1")
  list(
    name = name,
    model = model,
    classes = classes,
    outputs = 2L,
    is_numeric = TRUE,
    shown = if (is.logical(values)) c("FALSE", "TRUE") else classes,
    columns = number_columns(values)
  )
}

#' @param name String; the outcome's name.
#' @param value Its only value.
#' @noRd
abort_constant_outcome <- function(name, value) {
  abort_rectify(
    "constant",
    c(
      "{.var {name}} is {.val {value}} in every labeled row, so there is no variation to model.",
      i = "Label more rows. For a proportion, {.code model = \"mean\"} still gives an interval."
    )
  )
}

#' @inheritParams ipd_outcome
#' @noRd
class_outcome <- function(values, labeled, model, name) {
  if (!is.numeric(values$source)) {
    check_not_numbers(values$labels, name)
  }
  seen <- observed_classes(values, if (is.integer(labeled)) labeled)
  if (length(seen) > most_classes) {
    abort_rectify("limit", "{.var {name}} has {length(seen)} classes; the limit is {most_classes}.")
  }
  declared <- if (is.factor(values$source)) values$labels[!is.na(values$labels)] else seen
  declared <- declared[!duplicated(class_key(declared))]
  unlabeled <- declared[is.na(match_classes(declared, seen))]
  model <- model %||% if (length(seen) > 2L) "multinomial" else "logistic"
  classes <- if (model == "mean" && length(declared) <= most_classes) {
    replace(declared, match_classes(seen, declared), seen)
  } else {
    seen
  }
  classes <- order_classes(classes, values)
  is_zero_one <- all(class_key(classes) %in% c("0", "1"))
  if (length(seen) < 2L && model != "mean") {
    abort_constant_outcome(name, seen)
  }
  if (is_zero_one && length(classes) < 2L) {
    classes <- c("0", "1")
  }
  check_model_takes_classes(model, classes, name)
  outputs <- if (model == "mean" && !is_zero_one) seq_along(classes) else seq_along(classes)[-1L]
  indicators <- diag(length(classes))[match_classes(values$labels, classes), outputs, drop = FALSE]
  counts <- tabulate(
    match_classes(values$labels, classes)[in_rows(unclass(values$codes), labeled)],
    length(classes)
  )
  list(
    name = name,
    model = model,
    classes = classes,
    rarest = `names<-`(min(counts), classes[which.min(counts)]),
    outputs = outputs,
    is_numeric = is_zero_one,
    shown = apply_value_labels(classes, values$source),
    unlabeled_classes = if (model != "mean") unlabeled,
    columns = lookup_columns(values, indicators)
  )
}

#' A factor keeps its order and numbers theirs. Text, and a factor made from untidy text, go by
#' their spelling without case. Zero always comes before one.
#' @param classes Character vector.
#' @param values Classes.
#' @noRd
order_classes <- function(classes, values) {
  keys <- class_key(classes)
  is_untidy <- has_untidy_levels(values) ||
    anyDuplicated(class_key(values$labels), incomparables = NA) > 0L &&
      !is.unsorted(levels(values$source))
  by_spelling <- is.character(values$source) || is.factor(values$source) && is_untidy
  if (by_spelling || all(keys %in% c("0", "1"))) classes[order(keys)] else classes
}

#' @inheritParams order_classes
#' @inheritParams ipd_outcome
#' @noRd
check_model_takes_classes <- function(model, classes, name) {
  most <- switch(model, mean = , multinomial = Inf, logistic = , ols = 2L, 0L)
  if (length(classes) > most) {
    shown <- first_few(classes)
    abort_rectify(
      "outcome",
      c(
        "The {model} model can't take {.var {name}}, which has {length(classes)} classes: \\
         {.val {shown}}.",
        i = "For classes use \"multinomial\" or \"mean\"; otherwise convert it to numbers."
      )
    )
  }
}

#' The names of the C families for the model and for recalibrating its predictions
#' @param outcome Result of [ipd_outcome()].
#' @noRd
outcome_families <- function(outcome) {
  model <- switch(
    outcome$model,
    logistic = "binomial",
    poisson = ,
    multinomial = outcome$model,
    "gaussian"
  )
  is_bounded <- outcome$model == "quantile" || !is.null(outcome$classes)
  list(model_family = model, outcome_family = if (is_bounded) "binomial" else model)
}

#' @inheritParams outcome_families
#' @param columns Character vector; the names of the model matrix's columns.
#' @noRd
coefficient_names <- function(outcome, columns) {
  classes <- outcome$shown[outcome$outputs]
  switch(
    outcome$model,
    mean = if (outcome$is_numeric) "mean" else classes,
    quantile = "quantile",
    multinomial = paste(rep(classes, each = length(columns)), columns, sep = ":"),
    columns
  )
}
