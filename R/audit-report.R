# What an audit says of all rows together. It is kept as the attribute `report`.

# In the order of `measure_kind` in src/audit/performance.h, with the scale of each one's interval.
audit_measures <- data.frame(
  measure = c("intercept", "slope", "observed_expected", "brier", "c_statistic"),
  label = c(
    "Calibration intercept",
    "Calibration slope",
    "Observed / expected",
    "Brier score",
    "C-statistic"
  ),
  link = c("identity", "identity", "log", "log", "logit")
)

#' @param found The result of `ffi_audit`.
#' @param features Character vector; the names of the columns that were searched.
#' @param sample Result of [learn_sample()].
#' @noRd
new_report <- function(found, features, sample) {
  outcome <- sample$blueprint$outcome
  classes <- if (outcome_kind(outcome) == "multiclass") outcome$classes
  as_table <- function(x, names) {
    table <- stats::setNames(as.data.frame(replace(x, is.nan(x), NA)), c("class", names))
    table$class <- classes[table$class]
    table
  }
  list(
    measures = as_table(found$measures, c("kind", "estimate", "std.error")),
    curve = as_table(found$curve, c("predicted", "estimate", "std.error")),
    df = found$df,
    p.value = found$p_value,
    strongest = c("the mean", "the score", features)[found$strongest],
    is_probability = !is.null(outcome$classes),
    rows = NROW(sample$score),
    events = if (!is.null(outcome$horizon)) sum(has_event(sample$times, outcome$horizon)),
    censored = if (!is.null(outcome$horizon)) sum(is_censored(sample$times, outcome$horizon)),
    clusters = if (anyDuplicated(sample$cluster)) max(sample$cluster)
  )
}

#' @param x A result of [audit_calibration()].
#' @noRd
audit_report <- function(x) {
  attr(x, "report") %||%
    abort_rectify(
      "argument",
      c(
        "This table has only the groups of an audit, not its overall measures.",
        i = "Use the result of {.fn audit_calibration} as it comes."
      )
    )
}

#' The ends of t intervals that are made on the scale of a link
#' @param estimate,se Numeric vectors, on that scale.
#' @param link A result of [stats::make.link()].
#' @param df,alpha Numbers.
#' @noRd
linked_ends <- function(estimate, se, link, df, alpha) {
  ends <- interval_ends(new_estimates(estimate, se, df, NULL, alpha))
  ends[] <- link$linkinv(c(ends))
  list(conf.low = unname(ends[, 1L]), conf.high = unname(ends[, 2L]))
}

#' @param report Result of [new_report()].
#' @inheritParams linked_ends
#' @noRd
measures_table <- function(report, alpha) {
  table <- report$measures
  kinds <- audit_measures[table$kind, ]
  table[c("conf.low", "conf.high")] <- NA_real_
  for (name in unique(kinds$link)) {
    # An estimate at the edge of its range has no interval on this scale.
    range <- switch(name, identity = c(-Inf, Inf), log = c(0, Inf), logit = 0:1)
    rows <- which(kinds$link == name & table$estimate > range[1L] & table$estimate < range[2L])
    if (length(rows)) {
      link <- stats::make.link(name)
      linked <- link$linkfun(table$estimate[rows])
      se <- table$std.error[rows] / link$mu.eta(linked)
      table[rows, c("conf.low", "conf.high")] <- linked_ends(linked, se, link, report$df, alpha)
    }
  }
  names(table)[names(table) == "kind"] <- "measure"
  table$measure <- kinds$measure
  if (report$is_probability) {
    return(table)
  }
  table$measure[table$measure == "brier"] <- "mse"
  take_rows(table, table$measure %in% c("intercept", "slope", "mse"))
}

#' @inheritParams measures_table
#' @noRd
curve_table <- function(report, alpha) {
  curve <- report$curve
  table <- curve[setdiff(names(curve), c("estimate", "std.error"))]
  table[c("observed", "conf.low", "conf.high")] <- if (nrow(curve)) {
    link <- stats::make.link(if (report$is_probability) "logit" else "identity")
    ends <- linked_ends(curve$estimate, curve$std.error, link, report$df, alpha)
    c(list(link$linkinv(curve$estimate)), ends)
  } else {
    list(double())
  }
  table
}

#' The measures of a validation report
#'
#' `summary()` gives the calibration intercept and slope, observed over expected, the Brier score,
#' the C-statistic, a smooth calibration curve and one global test. All of them allow for the
#' audit's weights, clusters and censoring. With three or more classes, each is set against the
#' rest.
#'
#' @section Measures:
#' * `intercept`: that of a logistic regression with the score's logit as an offset. Above 0, the
#'   score is too low.
#' * `slope`: that of a logistic regression on the logit. Below 1, the score is too extreme.
#' * `observed_expected`: the mean outcome over the mean score.
#' * `brier`: the mean squared error.
#' * `c_statistic`: the chance that a row with the event has a higher score than one without. A tie
#'   counts half.
#'
#' A continuous outcome has the `intercept` and `slope` of linear regressions, and its `mse`. For a
#' censored outcome, the event is one by the horizon. So the C-statistic is the area under the ROC
#' curve at that time, and not Harrell's C, which also orders the events among themselves.
#'
#' Standard errors are by a one-step jackknife over rows or clusters. Intervals use t quantiles, on
#' the log scale for the ratio and the errors and on the logit scale for C. A measure is `NA` if the
#' rows can't give it, as for the slope of a constant score; so is the interval of one at the edge
#' of its range. Scores are kept within 1e-6 of 0 and 1 for their logits.
#'
#' @section The curve:
#' The outcome is regressed on a natural cubic spline in the score's logit (for a continuous
#' outcome, in the score), with knots at percentiles 5, 35, 65 and 95, or fewer if the rows can't
#' support four. It is given at percentiles 1 to 99. The confidence band is pointwise.
#' For probabilities it is never narrower than the logistic model's own.
#'
#' @section The global test:
#' A smooth effect that the score omits may show in no one group. The global test looks for a bias
#' in the mean, and for a trend in the score or in any feature or group: in its value, in the first
#' three polynomials of its rank, in being missing, and in each level that holds a twentieth of the
#' rows. Each trend gets the score test of [audit_calibration()], and Bonferroni's rule divides the
#' level equally among the variables. Its level is separate from that of the tests of groups,
#' which are better at finding small groups and interactions.
#'
#' @param object,x A result of [audit_calibration()].
#' @param alpha Intervals have level `1 - alpha`.
#' @param ... Not used; must be empty.
#' @return `summary()` returns a list of three data frames, of which the first two begin with
#'   `class` if there are several:
#'   * `measures`: `measure`, `estimate`, `std.error`, `conf.low` and `conf.high`;
#'   * `curve`: `predicted`, `observed`, `conf.low` and `conf.high`;
#'   * `test`: the global `p.value`, and the variable with the `strongest` trend.
#'
#'   `glance()` returns one row: each measure's estimate (for several classes, their mean), the
#'   global `p.value`, and `nobs`. `plot()` returns a ggplot.
#' @examples
#' set.seed(1)
#' rows <- data.frame(x = rnorm(1000), z = rnorm(1000))
#' rows$score <- plogis(1.5 * rows$x)
#' rows$y <- rbinom(1000, 1, plogis(rows$x + 0.3 * rows$z))
#' audit <- audit_calibration(y - score ~ x + z, rows)
#'
#' summary(audit)
#' glance(audit)
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' plot(audit, type = "curve")
#' @export
summary.rectify_audit <- function(object, alpha = 0.05, ...) {
  check_no_dots(...)
  check_number(alpha, "alpha", 0, 1, open = TRUE)
  report <- audit_report(object)
  structure(
    list(
      measures = measures_table(report, alpha),
      curve = curve_table(report, alpha),
      test = new_frame(report[c("p.value", "strongest")])
    ),
    heading = describe_audit(object),
    alpha = alpha,
    class = "rectify_audit_summary"
  )
}

#' @rdname summary.rectify_audit
#' @export
glance.rectify_audit <- function(x, ...) {
  check_no_dots(...)
  report <- audit_report(x)
  table <- measures_table(report, 0.05)
  estimates <- lapply(split(table$estimate, factor(table$measure, unique(table$measure))), mean)
  new_frame(c(estimates, list(p.value = report$p.value, nobs = report$rows)))
}

#' @export
print.rectify_audit_summary <- function(x, digits = 3, ...) {
  check_digits(digits)
  writeLines(c(attr(x, "heading"), "", describe_measures(x, digits), describe_global_test(x$test)))
  invisible(x)
}

#' @param summary Result of [summary.rectify_audit()].
#' @param digits Whole number.
#' @return Character vector of lines.
#' @noRd
describe_measures <- function(summary, digits) {
  table <- summary$measures
  labels <- measure_labels(table)
  shown <- lapply(table[c("estimate", "conf.low", "conf.high")], format_digits, digits)
  intervals <- ifelse(is.na(table$conf.low), "", paste(shown$conf.low, "to", shown$conf.high))
  lines <- paste(
    format(c("", labels)),
    format(c("Estimate", shown$estimate), justify = "right"),
    c(paste0(format(100 * (1 - attr(summary, "alpha"))), "% interval"), intervals),
    sep = "  "
  )
  trimws(paste0(" ", lines), "right")
}

#' @param table Result of [measures_table()].
#' @noRd
measure_labels <- function(table) {
  labels <- c(audit_measures$label, "Mean squared error")
  labels <- labels[match(table$measure, c(audit_measures$measure, "mse"))]
  if (is.null(table$class)) labels else paste0(labels, " [", table$class, "]")
}

#' @param test A list of `p.value` and `strongest`.
#' @noRd
describe_global_test <- function(test) {
  paste0(
    "Global test of calibration: ",
    describe_p_value(test$p.value),
    if (test$p.value < 0.05) paste("; the evidence is strongest in", test$strongest)
  )
}

#' @inheritParams audit_report
#' @inheritParams linked_ends
#' @noRd
plot_calibration_curve <- function(x, alpha) {
  curve <- summary(x, alpha)$curve
  if (!nrow(curve)) {
    abort_rectify(
      "constant",
      "There is no curve: the score is constant, or it or the outcome leaves no finite fit."
    )
  }
  is_probability <- audit_report(x)$is_probability
  limits <- range(
    curve[c("predicted", "observed")],
    if (is_probability) curve[c("conf.low", "conf.high")],
    na.rm = TRUE
  )
  quantity <- if (is_probability) "risk" else "mean"
  blue <- plot_colours[["blue"]]
  new_plot(curve, x = "predicted", y = "observed") +
    ggplot2::geom_abline(linetype = "dashed", colour = "grey40") +
    ggplot2::geom_ribbon(
      aesthetics(ymin = "conf.low", ymax = "conf.high"),
      fill = blue,
      alpha = 0.2
    ) +
    ggplot2::geom_line(colour = blue) +
    ggplot2::geom_rug(sides = "b", colour = "grey40") +
    ggplot2::coord_fixed(xlim = limits, ylim = limits) +
    list(if (!is.null(curve$class)) ggplot2::facet_wrap("class")) +
    ggplot2::labs(
      x = paste("Predicted", quantity, "(ticks at its percentiles)"),
      y = interval_title(paste("Observed", quantity), 1 - alpha)
    )
}
