#' @param labels,columns Integers: the labeled rows, and the columns of the model matrix.
#' @noRd
abort_too_few_labels <- function(labels, columns) {
  abort_rectify(
    "few_labels",
    c(
      "Found {labels} usable labeled row{?s}, and this model needs more than {columns}.",
      i = if (labels == 0L) "A labeled row has the true outcome, and a weight above zero.",
      i = if (labels > 0L) "Label more rows, or fit fewer coefficients."
    )
  )
}

#' @param outcome Result of [ipd_outcome()].
#' @noRd
abort_no_unlabeled <- function(outcome) {
  classes <- if (!outcome$is_numeric) first_few(outcome$shown)
  abort_rectify(
    "no_unlabeled",
    c(
      "There are fewer than two unlabeled rows, so the predictions have nothing to add.",
      i = "Set {.var {outcome$name}} to NA where it is unknown, or pass {.arg label} or \\
           {.arg unlabeled_data}.",
      i = if (length(classes)) "These values were read as classes: {.val {classes}}.",
      i = "If every row is labeled, use {.code method = \"classical\"}."
    )
  )
}

#' Explain why C found no estimate
#' @param result List from `ffi_ipd`.
#' @inheritParams solve_ipd
#' @noRd
abort_failed_fit <- function(result, problem, options) {
  columns <- problem$covariates$names
  outcome <- problem$outcome$name
  # The coefficient that was running away fastest, the intercept only when it is alone.
  speed <- abs(result$direction)
  if (problem$covariates$intercept && length(columns) > 1L) {
    speed[1L, ] <- speed[1L, ] / 1e4
  }
  term <- problem$terms[c(which.max(speed), 1L)[1L]]
  rarest <- problem$outcome$rarest
  involved <- columns[result$involved == 1L]
  switch(
    result$failure,
    no_unlabeled = abort_no_unlabeled(problem$outcome),
    collinear = abort_rectify(
      "collinear",
      c(
        "Among the labeled rows, {.var {involved}} {?does not vary/are collinear}.",
        i = "Drop a column from the formula, or label rows that tell them apart."
      )
    ),
    separated = abort_rectify(
      "separation",
      c(
        "The labeled rows give no finite estimate of {.var {term}}: it separates {.var {outcome}}.",
        i = if (length(rarest)) {
          "The rarest class, {.val {names(rarest)}}, has {rarest} labeled row{?s}."
        },
        i = "Some outcome never occurs on one side of it. Label more rows, merge rare classes \\
             or levels, or drop the term."
      )
    ),
    predictions_separated = abort_rectify(
      "separation",
      c(
        "Method {.val {options$method}} fits the predictions, which give no finite {.var {term}}.",
        i = "The default method does not need that fit."
      )
    ),
    no_root = abort_rectify(
      "no_root",
      c(
        "With this weight on the predictions, {.var {term}} has no finite estimate.",
        i = "The correction is larger than a rare class or level can bear, or the unlabeled \\
             rows lack a level.",
        i = "The default method tunes the weight, and always has an estimate where the labels do."
      )
    )
  )
}

#' Refuse an interval that would claim more than the labels can show
#' @param fit A `rectify_ipd` fit.
#' @noRd
check_informative <- function(fit) {
  name <- fit$outcome$name
  if (!all(is.finite(fit$coefficients), is.finite(fit$vcov))) {
    abort_rectify(
      "overflow",
      c(
        "The estimate or its variance is beyond the range of double precision.",
        i = "Rescale {.var {name}}, the predictions or the covariates."
      )
    )
  }
  if (fit$model == "quantile") {
    q <- fit$options$q
    needed <- ceiling(log(0.025) / log(max(q, 1 - q)))
    if (fit$effective_n < needed - 1e-8) {
      abort_rectify(
        "few_labels",
        c(
          "A 95% interval for the {q} quantile needs at least {needed} labeled rows.",
          x = "There are {fit$n}, and after weighting they count as {signif(fit$effective_n, 3)}."
        )
      )
    }
  } else if (any(fit$se == 0)) {
    term <- first_few(names(fit$se)[fit$se == 0])
    abort_rectify(
      "constant",
      c(
        "The labeled rows show no variation in {.var {name}} for {.var {term}}, so it has no \\
         interval.",
        i = if (fit$model == "mean") {
          "For a proportion, {.code small_sample = TRUE} still gives one."
        }
      )
    )
  }
}
