#' Estimates for each group
#'
#' With `by`, [ipd()] estimates a mean, class shares or a quantile for all rows and for each
#' subgroup. The predictions are recalibrated once, on all labels, and each group's own labels then
#' correct what bias is left in it.
#'
#' @section Direct estimates:
#' By default each interval holds its level for its own group, however the predictions fail there. A
#' group with no label gets `NA`, and one with too few labels for a quantile gets an unbounded
#' interval. A group with a single label or labeled cluster is given the variance of the others.
#'
#' @section Shrunk estimates:
#' With `shrink = TRUE`, a Fay-Herriot model draws each group towards a regression of group means
#' on the means of the predictions and `auxiliary` columns. The mean squared error falls most when
#' groups are many and their labels few, and a group with no label gets the regression's prediction.
#' The intervals hold their level **on average over the groups**: a group that is unlike the rest is
#' covered less often. Each term of `by` is shrunk separately, and needs two groups with labels. The
#' overall estimate is never shrunk.
#'
#' Shrunk estimates and intervals stay within the outcome's scale. A number's scale is taken to end
#' at the lowest or highest label if five labels share it, or else at 0 or 1 if the labels come
#' close and none passes. An end that only unlabeled groups' mean predictions pass does not bind
#' those groups.
#'
#' @section Which rows were labeled:
#' Each group and stratum may have its own share of labels, and for the default method the chance of
#' a label may also rise or fall with the prediction. The labeled rows are weighted to match. For
#' any other scheme give `label_prob`. The overall estimate assumes that the predictions are as
#' biased in groups with no label as in the others. If those hold more rows than chance would leave,
#' there is a warning, and the interval of an overall mean or share is widened.
#'
#' @section Comparing groups:
#' `vcov()` is the joint covariance of up to 6,000 estimates. With more than 200 it is computed on
#' request, from the fit's data. The example uses it for a difference. [ranks()] ranks direct
#' estimates. In marginaleffects, `avg_comparisons(fit)` compares each group with the first, and
#' `hypotheses()` tests any function of the estimates, as in ``"`outlet: A` - `outlet: B` = 0"``,
#' or `"b2 - b3 = 0"` by the rows of `tidy()`. To show that a particular group differs, use direct
#' estimates. Tools for regressions, such as emmeans, are refused.
#'
#' To test a trend, regress on time instead: `ipd(y - f ~ month_number, data)`.
#'
#' @param x,object A fit from [ipd()] with `by`.
#' @param digits A whole number of significant digits.
#' @param newdata A data frame with the variables of `by`, which must have one term. By default, the
#'   rows that were fitted.
#' @param se.fit A flag; also give standard errors?
#' @param ... Unused.
#' @return The fit has class `rectify_ipd_by`. `tidy()` gives its estimates with `variable`, `level`
#'   and perhaps `class`, the overall one first, and `confint()` and `vcov()` work as in
#'   [rectify_ipd]. `print()` shows the first rows, and of two classes only the second; `summary()`
#'   shows all.
#'
#'   `fit$by_group` has, for each estimate, the counts `labeled` and `rows`, the group's `share` of
#'   all weight, the uncorrected `prediction` (the mean of several), the weight `lambda` on the
#'   predictions, the `own_weight` on the group's labels after shrinking, and `labels_alone_se`. It
#'   splits the unshrunk variance into `labelling_variance` and `sampling_variance`.
#'
#'   `predict()` gives each row the estimate of its group, or `NA` for a new group.
#' @seealso [plot.rectify_ipd_by()]; `vignette("groups")` for a study, and `vignette("methods")` for
#'   the formulas.
#' @examples
#' d <- data.frame(outlet = rep(LETTERS[1:12], each = 200), signal = rnorm(2400))
#' d$negative <- d$signal + rep(rnorm(12, -0.5, 0.5), each = 200) + rnorm(2400, sd = 0.5) > 0
#' d$guess <- d$signal > 0
#' d$negative[rep(1:200, 12) > 25] <- NA
#' fit <- ipd(negative - guess ~ 1, d, by = ~outlet)
#' fit
#' tidy(update(fit, shrink = TRUE))
#'
#' # The difference between two outlets, and its standard error
#' pair <- c("outlet = A", "outlet = B")
#' contrast <- c(1, -1)
#' sum(contrast * coef(fit)[pair])
#' sqrt(drop(contrast %*% vcov(fit)[pair, pair] %*% contrast))
#' @name rectify_ipd_by
NULL

#' @rdname rectify_ipd_by
#' @export
print.rectify_ipd_by <- function(x, digits = 3L, ...) {
  print_by(open_by(x), 12L, digits)
  invisible(x)
}

#' @rdname rectify_ipd_by
#' @export
summary.rectify_ipd_by <- function(object, ...) {
  check_no_dots(...)
  fit <- open_by(object)
  table <- cbind(Estimate = fit$coefficients, `Std. Error` = fit$se, stats::confint(fit))
  structure(list(fit = fit, coefficients = table), class = "rectify_ipd_by_summary")
}

#' @export
print.rectify_ipd_by_summary <- function(x, digits = 3L, ...) {
  print_by(open_by(x$fit), Inf, digits)
  invisible(x)
}

#' @export
nobs.rectify_ipd_by <- function(object, ...) {
  fit <- open_by(object)
  fit$n + fit$N
}

#' @export
df.residual.rectify_ipd_by <- function(object, ...) {
  min(open_by(object)$df, na.rm = TRUE)
}

#' @export
formula.rectify_ipd_by <- function(x, ...) {
  open_by(x)$formula
}

#' @rdname rectify_ipd_by
#' @export
glance.rectify_ipd_by <- function(x, ...) {
  fit <- open_by(x)
  labeled <- labels_in_groups(fit)
  new_frame(list(
    method = fit$method,
    model = fit$model,
    shrink = fit$shrink,
    nobs = fit$n + fit$N,
    n_labeled = fit$n,
    n_unlabeled = fit$N,
    n_groups = length(labeled),
    n_groups_unlabeled = sum(labeled == 0),
    width_ratio = group_width_ratio(fit)
  ))
}

#' @inheritParams solve_by_again
#' @noRd
estimates_per_group <- function(fit) {
  length(fit$outcome$outputs)
}

#' The number of labels in each subgroup
#' @inheritParams solve_by_again
#' @noRd
labels_in_groups <- function(fit) {
  fit$by_group$labeled[seq(1L, length(fit$se), estimates_per_group(fit))][-1L]
}

#' The geometric mean over subgroups of the standard error over that from the labels alone
#' @inheritParams solve_by_again
#' @noRd
group_width_ratio <- function(fit) {
  ratios <- log(fit$se / fit$by_group$labels_alone_se)[-seq_len(estimates_per_group(fit))]
  if (any(is.finite(ratios))) exp(mean(ratios[is.finite(ratios)])) else NA_real_
}

#' @inheritParams solve_by_again
#' @param most Number of rows to show.
#' @param digits Whole number.
#' @noRd
print_by <- function(fit, most, digits) {
  check_digits(digits)
  count <- length(fit$se)
  outputs <- estimates_per_group(fit)
  # Of two classes the first is only the rest.
  is_halved <- outputs == 2L && is.finite(most)
  listed <- if (is_halved) seq(2L, count, 2L) else seq_len(count)
  each <- if (is_halved) 1L else outputs
  shown <- if (length(listed) <= most + 3L) {
    listed
  } else {
    utils::head(listed, max(most %/% each, 2L) * each)
  }
  numbers <- cbind(
    Estimate = fit$coefficients,
    `Std. Error` = fit$se,
    stats::confint(fit),
    Uncorrected = if (!all(is.na(fit$by_group$prediction))) fit$by_group$prediction
  )
  table <- cbind(
    format_digits(numbers[shown, , drop = FALSE], digits),
    Labeled = format_count(fit$by_group$labeled[shown]),
    Rows = format_count(fit$by_group$rows[shown])
  )
  estimand <- describe_estimand(fit)
  if (is_halved) {
    estimand <- paste("Share of", describe_event(fit$outcome))
  }
  heading <- c(
    paste0(
      estimand,
      " ",
      describe_subgroups(fit),
      ", by ",
      ipd_methods[[fit$method]]$title
    ),
    describe_rows(fit, describe_design(fit$spec, fit$strata, fit$clusters))
  )
  hidden <- length(listed) - length(shown)
  rest <- if (hidden > 0L) {
    sprintf("%s more rows: see tidy(), summary() or plot().", format_count(hidden))
  }
  print_table(heading, table, c(rest, describe_group_intervals(fit), describe_labelling(fit)))
}

#' @inheritParams solve_by_again
#' @noRd
describe_subgroups <- function(fit) {
  count <- length(labels_in_groups(fit))
  terms <- toString(names(fit$spec$by$terms)[-1L])
  sprintf("in %s group%s of %s", format_count(count), if (count > 1L) "s" else "", terms)
}

#' @inheritParams solve_by_again
#' @noRd
describe_group_intervals <- function(fit) {
  unlabeled <- sum(labels_in_groups(fit) == 0)
  ratio <- group_width_ratio(fit)
  c(
    if (fit$shrink) {
      "Shrunk: the intervals hold their level on average over the groups, not for each one."
    },
    if (unlabeled > 0) {
      outcome <- if (fit$shrink) "predicted from the others" else "left as NA"
      c(
        sprintf("Groups with no label, %s: %s", outcome, format_count(unlabeled)),
        "The overall estimate assumes that the predictions err in those as in the others."
      )
    },
    if (fit$method != "classical" && !is.na(ratio)) {
      sprintf("Width against each group's labels alone: %.0f%%", 100 * ratio)
    }
  )
}

#' @rdname rectify_ipd_by
#' @export
predict.rectify_ipd_by <- function(
  object,
  newdata = NULL,
  se.fit = FALSE, # nolint: object_name_linter.
  ...
) {
  check_no_dots(...)
  fit <- open_by(object)
  outputs <- estimates_per_group(fit)
  first <- group_positions(fit, newdata)
  shape <- function(values) {
    values <- unname(values)[first + rep(seq_len(outputs) - 1L, each = length(first))]
    classes <- unique(fit$by_group[["class"]])
    if (length(classes)) matrix(values, ncol = outputs, dimnames = list(NULL, classes)) else values
  }
  estimates <- shape(fit$coefficients)
  if (check_flag(se.fit, "se.fit")) list(fit = estimates, se.fit = shape(fit$se)) else estimates
}

#' @export
fitted.rectify_ipd_by <- function(object, ...) {
  check_no_dots(...)
  stats::predict(object)
}

#' The position of the first estimate of each row's group
#' @inheritParams solve_by_again
#' @inheritParams predict.rectify_ipd_by
#' @noRd
group_positions <- function(fit, newdata) {
  by <- fit$spec$by
  if (length(by$terms) > 2L) {
    abort_rectify(
      "unsupported",
      c(
        "A row is in several groups of this fit, so it has no one prediction.",
        i = "Give {.arg by} one term, such as {.code ~ a:b}, or use {.fn tidy}."
      )
    )
  }
  if (!is.null(newdata)) {
    lapply(by$variables, check_row_by_row, fit$spec$data, fit$labeled_rows, "in `newdata`")
  }
  data <- if (is.null(newdata)) ipd_data(fit) else as_plain_frame(newdata, "newdata")
  values <- lapply(by$variables, evaluate_new, data, "newdata")
  tables <- subgroup_tables(by, Map(as_grouping, values, names(values)), nrow(data))[2L]
  given <- subgroup_labels(tables)$level
  outputs <- estimates_per_group(fit)
  levels <- fit$by_group$level[-seq_len(outputs)]
  exact <- match(given, levels)
  outputs +
    ifelse(is.na(exact), match(class_key(given), class_key(levels)), exact)[tables[[1L]]$codes]
}

# nolint start: object_name_linter, object_length_linter.

#' @exportS3Method insight::get_data
get_data.rectify_ipd_by <- function(x, ...) {
  ipd_data(open_by(x))
}

#' @exportS3Method insight::find_weights
find_weights.rectify_ipd_by <- function(x, ...) {
  NULL
}

#' @exportS3Method insight::find_formula
find_formula.rectify_ipd_by <- function(x, ...) {
  fit <- open_by(x)
  formula <- outcome_formula(fit)
  formula[[3L]] <- sum_formula(lapply(fit$spec$by$variables, `[[`, "expr"), emptyenv())[[2L]]
  structure(list(conditional = formula), class = c("insight_formula", "list"))
}

#' `marginaleffects::hypotheses()` reads these names, and would split one at its `=`
#' @exportS3Method insight::get_parameters
#' @noRd
get_parameters.rectify_ipd_by <- function(x, ...) {
  terms <- gsub(" = ", ": ", names(x$coefficients), fixed = TRUE)
  data.frame(Parameter = terms, Estimate = unname(x$coefficients))
}

#' One missing estimate would make every comparison missing
#' @exportS3Method marginaleffects::get_coef
#' @noRd
get_coef.rectify_ipd_by <- function(model, ...) {
  model$coefficients[is.finite(model$se)]
}

#' @exportS3Method marginaleffects::set_coef
set_coef.rectify_ipd_by <- function(model, coefs, ...) {
  model$coefficients[is.finite(model$se)] <- coefs
  model
}

#' @exportS3Method marginaleffects::get_vcov
get_vcov.rectify_ipd_by <- function(model, vcov = NULL, ...) {
  if (!is.null(vcov) && !isTRUE(vcov)) {
    return(NextMethod())
  }
  is_known <- is.finite(model$se)
  stats::vcov(model)[is_known, is_known, drop = FALSE]
}

#' @exportS3Method marginaleffects::get_predict
get_predict.rectify_ipd_by <- function(model, newdata = insight::get_data(model), ...) {
  long_predictions(stats::predict(model, newdata), newdata)
}

#' @exportS3Method marginaleffects::sanitize_model_specific
sanitize_model_specific.rectify_ipd_by <- function(model, ...) {
  model
}

# nolint end
