# A sample is a list with, for each row, `features`, `groups`, `outcome`, `weights`, `cluster` and
# `is_treated`. Lists by arm have the entries `control` and `treated`.

#' @inheritParams multi_cate
#' @param treatment,groups,weights,cluster Quosures.
#' @return A sample, with its `blueprint` and the `treatment`: its column, and `classes`.
#' @noRd
read_study <- function(formula, data, treatment, treated, groups, weights, cluster) {
  if (length(split_formula(formula)$predictions)) {
    abort_rectify(
      "formula",
      c(
        "{.arg formula} must look like {.code outcome ~ features}, with no prediction.",
        i = "A stored score can be one of the features."
      )
    )
  }
  data <- as_plain_frame(data)
  named <- all.vars(rlang::quo_get_expr(treatment))
  treatment <- column_argument(treatment, data, "treatment") %||%
    abort_argument(NULL, "treatment", "a column")
  columns <- all.vars(treatment$expr)
  study <- read_boost_data(formula, data, groups, weights, cluster, c(columns, named))
  blueprint <- study$blueprint
  if (blueprint$outcome$type == "multiclass") {
    abort_rectify(
      "outcome",
      c(
        "The outcome {.var {blueprint$outcome$name}} has more than two classes.",
        i = "Ask for the effect on one of them, as in {.code I(y == \"a\") ~ x}."
      )
    )
  }
  entries <- c(blueprint$features, blueprint$groups, list(blueprint$outcome))
  repeated <- intersect(columns, unlist(lapply(entries, function(entry) all.vars(entry$expr))))
  if (length(repeated)) {
    abort_rectify(
      "formula",
      "The treatment {.var {repeated}} can't also be in {.arg formula} or {.arg groups}."
    )
  }
  values <- treatment_values(treatment, study$data, "data")
  treatment$codes <- class_codes(values)
  treatment$classes <- treatment_classes(values, treatment$name, treated)
  study$is_treated <- read_arms(values, treatment, "data")
  study$treatment <- treatment
  study
}

#' @inheritParams multi_cate
#' @param study Result of [read_study()].
#' @param weights,cluster Quosures.
#' @return A sample, or `NULL`.
#' @noRd
read_trial <- function(trial, study, weights, cluster) {
  if (is.null(trial)) {
    if (!rlang::quo_is_null(weights) || !rlang::quo_is_null(cluster)) {
      abort_rectify(
        "argument",
        "{.arg trial_weights} and {.arg trial_cluster} need a {.arg trial}."
      )
    }
    return(NULL)
  }
  if (is.atomic(study$treatment$expr)) {
    abort_rectify("argument", "With a {.arg trial}, {.arg treatment} must name a column of both.")
  }
  design <- read_row_design(as_plain_frame(trial, "trial"), weights, cluster, "trial", "trial_")
  description <- study$blueprint$outcome
  outcome <- outcome_column(description$expr, design$data, baseenv(), "trial")
  c(
    read_new_features(study$blueprint, design$data, "trial"),
    design[c("weights", "cluster")],
    list(
      outcome = outcome_values(outcome, description),
      is_treated = read_arms(
        treatment_values(study$treatment, design$data, "trial"),
        study$treatment,
        "trial"
      )
    )
  )
}

#' @param treatment Result of [column_argument()].
#' @inheritParams evaluate_column
#' @noRd
treatment_values <- function(treatment, data, arg) {
  check_one_column(outcome_column(treatment$expr, data, treatment$env, arg), treatment$name)
}

#' The labels of the control arm and the treated one, in that order
#' @param values The treatment's column.
#' @param name String; its name.
#' @inheritParams multi_cate
#' @noRd
treatment_classes <- function(values, name, treated) {
  classes <- observed_classes(distinct_labels(labelled_as_factor(values)))
  if (length(classes) != 2L) {
    abort_rectify(
      "treatment",
      c(
        "The treatment {.var {name}} must have two arms, not {length(classes)}.",
        x = if (length(classes)) "Its value{?s} {?is/include} {.val {first_few(classes)}}."
      )
    )
  }
  if (is.null(treated)) {
    return(classes[order(treated_evidence(classes))])
  }
  is_label <- is.atomic(treated) && length(treated) == 1L && !is.na(treated)
  label <- if (is_label) distinct_classes(treated, classes, class_codes(values))$labels
  position <- if (is_label) match_classes(label, classes) else NA
  if (is.na(position)) {
    abort_argument(treated, "treated", paste0("\"", classes, "\"", collapse = " or "))
  }
  classes[c(3L - position, position)]
}

#' @param classes Character vector of two labels.
#' @return For each, a number that is higher if it reads as treated.
#' @noRd
treated_evidence <- function(classes) {
  keys <- gsub("(?<=[a-z])[ _.-]", "", class_key(classes), perl = TRUE)
  treated <- c("yes", "treated", "treatment", "treat", "trt", "active", "intervention")
  controls <- c(
    "0",
    "no",
    "control",
    "controls",
    "ctrl",
    "placebo",
    "sham",
    "untreated",
    "none",
    "usualcare"
  )
  is_negation <- sub("^(un|non|not|without)", "", keys) == rev(keys) |
    keys == paste0("no", rev(keys))
  (keys %in% treated) - (keys %in% controls) - is_negation
}

#' @inheritParams treatment_classes
#' @param treatment A list of the column's `name` and `classes`.
#' @param arg String; the name of the argument that holds the data.
#' @return Logical vector; is each row treated?
#' @noRd
read_arms <- function(values, treatment, arg) {
  what <- paste0("treatment `", treatment$name, "` in `", arg, "`")
  is_treated <- class_indicators(
    values,
    list(type = "binary", classes = treatment$classes, codes = treatment[["codes"]]),
    what
  ) ==
    1
  counts <- c(sum(!is_treated), sum(is_treated))
  if (min(counts) < 10L) {
    abort_rectify(
      "treatment",
      c(
        "The arm {.val {treatment$classes[which.min(counts)]}} of {.var {treatment$name}} has
       {min(counts)} row{?s} in {.arg {arg}}, and each arm needs 10."
      )
    )
  }
  is_treated
}

#' @param sample A sample.
#' @return A list by arm of logical vectors.
#' @noRd
arm_rows <- function(sample) {
  list(control = !sample$is_treated, treated = sample$is_treated)
}

#' @inheritParams arm_rows
#' @noRd
count_arms <- function(sample) {
  vapply(arm_rows(sample), sum, 0L)
}
