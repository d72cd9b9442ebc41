#' Find the groups in which a score is miscalibrated
#'
#' Compares a score with the outcome overall, in the groups that you name, in their intersections,
#' and in groups found by searching the features. The p-values allow for every group that was or
#' could have been looked at: if the score is calibrated, the chance that any of them is below 0.05
#' is at most about 5%. The result also has what a validation report needs: see
#' [summary.rectify_audit()] for the usual measures and one global test. `plot()` shows each group's
#' bias, and `plot(type = "curve")` the calibration curve.
#'
#' The search covers every condition on one feature or on the score (a common level, a missing
#' value, or one side of a cut at a percentile from 2 to 98), every pair of such conditions among
#' the 40 most promising features, and a third condition added to the best pairs. A group found by
#' search needs 20 rows, and is not shown if its bias lies mostly in a worse one. Its bias is
#' overstated, because the group was selected for it.
#'
#' Each test is a score test of the group's sum of residuals, with a correction for skewness,
#' which matters for rare outcomes. The 5% is divided equally between the kinds of group (overall
#' and named; intersections; one, two and three conditions), and by Bonferroni's rule within each.
#' The score must not have been fitted to these rows.
#'
#' Each group's 95% interval is for that group alone, and unlike its p-value does not allow for the
#' search. It is a t interval for the mean residual, with the jackknife's standard error if there
#' are clusters. For a probability it is widened to hold the mean score less Wilson's interval for
#' the observed share, which matters for rare outcomes. Wilson's is taken at the sample size that
#' gives this standard error, or at the effective number of rows or clusters if all outcomes are the
#' same. A single row or cluster has no interval.
#'
#' With a censored outcome the residuals are those of pseudo-outcomes (see [mcboost()]), and their
#' variance and skewness are what the score and the fitted censoring imply.
#'
#' With `cluster`, a group's statistic is divided by the square root of its design effect (Rao and
#' Scott 1981) and referred to a t distribution. The design effect is the larger of two estimates:
#' the group's variance by the jackknife over clusters, as a multiple of that for independent rows;
#' and \eqn{1 + (m - 1) \rho} (for equal rows, m to a cluster), where \eqn{\rho \ge 0} is the
#' correlation of residuals within clusters over all rows. The degrees of freedom are
#' \eqn{(\sum v)^2 / \sum v^2 - 1}, where v is each cluster's variance if rows were independent:
#' the effective number of clusters, less one.
#'
#' The question is then whether the score is biased across clusters like these, so few clusters give
#' little power, and a group that lies within one cluster gets a p-value of 1. To ask which of the
#' hospitals at hand are miscalibrated, name them in `groups` and leave out `cluster`.
#'
#' @param formula `outcome - score ~ features`, read as by [mcboost()]. With `~ 1`, only the named
#'   groups and ranges of the score are audited.
#' @inheritParams mcboost
#' @param groups The groups to report whatever their bias, as `~ sex + race` or `c("sex", "race")`.
#'   Intersections of two and three are reported too.
#' @param cluster A column that says which rows belong together, such as a hospital or a household.
#'   Without it, rows must be independent.
#' @param top The most groups to report from the search.
#' @return A data frame of class `rectify_audit`, worst group first, with the columns
#'   * `group`, and `source`: `"overall"`, `"named"`, `"intersection"` or `"search"`;
#'   * `class`, if the outcome has more than two;
#'   * `n`, and the weighted `share` of all rows;
#'   * the mean `observed` outcome, the mean `predicted`, and `bias`, which is predicted less
#'     observed, with its 95% interval from `conf.low` to `conf.high`;
#'   * `calibration_error`, printed as `error`: the mean absolute bias over up to ten bands of the
#'     score, within the group. Noise alone keeps it above zero, the more so in small groups;
#'   * `statistic`, on the scale of a z value, and `p.value`, adjusted for all the groups.
#'
#'   [summary()][summary.rectify_audit], `glance()` and `plot()` give the overall measures and
#'   plots, and `tidy()` a plain data frame.
#' @references Rao, J. N. K. and Scott, A. J. (1981). The analysis of categorical data from complex
#'   sample surveys. *Journal of the American Statistical Association*, 76, 221-230.
#' @seealso [mcboost()] to repair what the audit finds.
#' @examples
#' set.seed(1)
#' rows <- data.frame(age = runif(4000, 20, 80), sex = sample(c("female", "male"), 4000, TRUE))
#' rows$score <- plogis((rows$age - 60) / 15)
#' missed <- rows$sex == "male" & rows$age < 35
#' rows$died <- rbinom(4000, 1, plogis(qlogis(rows$score) + missed))
#'
#' audit <- audit_calibration(died - score ~ age + sex, rows, groups = ~sex)
#' audit
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' plot(audit)
#' plot(audit, type = "curve")
#' @examplesIf requireNamespace("survival", quietly = TRUE)
#' # Censored outcomes: a Cox model's five-year risks, validated on other patients
#' library(survival)
#' is_even <- seq_len(nrow(rotterdam)) %% 2 == 0
#' cox <- coxph(Surv(dtime, death) ~ age + size + nodes, rotterdam[is_even, ])
#' others <- rotterdam[!is_even, ]
#' others$risk <- 1 - predict(cox, transform(others, dtime = 1826), type = "survival")
#' audit_calibration(Surv(dtime, death) - risk ~ age + grade + pgr, others, horizon = 1826, top = 3)
#' @export
audit_calibration <- function(
  formula,
  data,
  groups = NULL,
  weights = NULL,
  ...,
  cluster = NULL,
  horizon = NULL,
  na_action = "na.fail",
  top = 10
) {
  check_no_dots(...)
  check_number(top, "top", 0, 1000, whole = TRUE)
  design <- new_design(data, quote_arguments(c("weights", "cluster")), na_action)
  groups <- rlang::enquo(groups)
  with_progress("Auditing", {
    sample <- learn_sample(formula, design, groups, is_shared = FALSE, horizon = horizon)
    audit_sample(sample, top)
  })
}

#' @param sample Result of [learn_sample()].
#' @inheritParams audit_calibration
#' @noRd
audit_sample <- function(sample, top) {
  if (is.null(sample$score)) {
    abort_rectify(
      "formula",
      "{.arg formula} must name a score: {.code outcome - score ~ features}."
    )
  }
  warn_if_reversed(sample$score, sample)

  rows <- NROW(sample$score)
  named <- as.list(sample$groups)
  searched <- as.list(auditor_frame(sample$features, sample$groups))
  native_columns <- function(x) list(columns = x, roles = integer(length(x)), rows = rows)
  problem <- list(
    outcome = sample$outcome,
    score = sample$score,
    null_moments = sample$censoring[, c("variance", "third")],
    weights = sample$weights %||% rep(1, rows),
    cluster = sample$cluster,
    is_probability = !is.null(sample$blueprint$outcome$classes),
    features = native_columns(searched),
    is_ordered = vapply(searched, is.ordered, NA),
    groups = native_columns(named),
    top = top
  )
  found <- .Call(ffi_audit, problem, native_runtime())

  score <- stats::setNames(list(sample$score), sample$blueprint$score$name)
  audit <- new_audit(found, c(searched, score, named), sample$blueprint)
  structure(audit, report = new_report(found, names(searched), sample))
}

#' @param found List of the matrices `groups` and `conditions`, from `ffi_audit`.
#' @param columns Named list of the columns that the conditions refer to.
#' @param blueprint As from [learn_sample()].
#' @noRd
new_audit <- function(found, columns, blueprint) {
  groups <- as.data.frame(found$groups)
  measures <- c("share", "observed", "predicted", "bias", "calibration_error", "statistic")
  names(groups) <- c("source", "class", "n", measures, "p.value", "se", "df")
  groups[c("conf.low", "conf.high")] <- bias_interval(groups, !is.null(blueprint$outcome$classes))
  groups <- groups[c(
    "source",
    "class",
    "n",
    append(measures, c("conf.low", "conf.high"), 4L),
    "p.value"
  )]
  groups$source <- c("overall", "named", "intersection", "search")[groups$source]
  groups$class <- if (max(groups$class) > 1) blueprint$outcome$classes[groups$class]
  groups$n <- as.integer(groups$n)

  conditions <- as.data.frame(found$conditions)
  names(conditions) <- c("group", "column", "relation", "value")
  variables <- blueprint$features$variables
  names(variables) <- names_of(variables)
  labels <- character(nrow(conditions))
  for (at in split(seq_along(labels), conditions$column)) {
    column <- conditions$column[at[1L]]
    name <- names(columns)[column]
    relation <- c("is missing", "=", "<=", ">")[conditions$relation[at]]
    values <- replace(conditions$value[at], relation == "is missing", NA)
    shown <- condition_values(values, levels(columns[[column]]), variables[[name]])
    labels[at] <- paste0(name, " ", relation, ifelse(is.na(values), "", paste0(" ", shown)))
  }
  rules <- split(labels, factor(as.integer(conditions$group), seq_len(nrow(groups))))
  rules[lengths(rules) == 0L] <- "all rows"

  table <- new_frame(c(list(group = unname(vapply(rules, paste, "", collapse = " & "))), groups))
  table <- take_rows(table, order(table$p.value, -abs(table$statistic)))
  outcome <- blueprint$outcome[c("name", "classes")]
  structure(table, outcome = outcome, class = c("rectify_audit", "data.frame"))
}

#' Each group's 95% interval for its bias
#' @param groups Data frame with the `observed`, `predicted` and `bias`, and its `se` and `df`.
#' @param is_probability Flag.
#' @return A list of the lower ends and the upper ones.
#' @noRd
bias_interval <- function(groups, is_probability) {
  critical <- stats::qt(0.975, groups$df)
  se <- replace(groups$se, !is.finite(groups$se), NA)
  plain <- list(groups$bias - critical * se, groups$bias + critical * se)
  if (!is_probability) {
    return(plain)
  }
  # Where every outcome is the same, the residuals say nothing of the chance of the other.
  share <- pmin(pmax(groups$observed, 0), 1)
  se <- ifelse(share %in% 0:1 & !is.na(se), 1 / (groups$df + 2), se)
  ends <- groups$predicted - matrix(wilson_ends(share, se, critical), ncol = 2L)
  list(pmin(ends[, 2L], plain[[1L]]), pmax(ends[, 1L], plain[[2L]]))
}

#' The values in a column's conditions, as text
#' @param values Double vector: numbers, or a factor's codes.
#' @param levels Character vector, or `NULL` unless the column is a factor.
#' @param variable The column's variable, or `NULL` if it is part of one.
#' @noRd
condition_values <- function(values, levels, variable) {
  if (!is.null(levels)) {
    # Quotes keep a level such as <=20 apart from the relation before it.
    ifelse(grepl("[<>=&]", levels), paste0('"', levels, '"'), levels)[values]
  } else if (is.null(variable) || variable$type == "number") {
    vapply(values, format, "", digits = 15, scientific = 8)
  } else {
    format(cast_variable(variable, values, "data"), usetz = variable$type == "time", trim = TRUE)
  }
}

#' @export
print.rectify_audit <- function(x, digits = 3, ...) {
  printed <- c("group", "n", "observed", "predicted", "bias", "calibration_error", "p.value")
  if (!all(printed %in% names(x)) || !nrow(x)) {
    return(NextMethod())
  }
  check_digits(digits)
  flagged <- sum(x$p.value < 0.05)
  writeLines(cli::format_inline(
    "Calibration audit: {flagged} of {nrow(x)} group{?s} off at the 5% level, ",
    "allowing for the search"
  ))
  writeLines(describe_audit(x))
  most_rows <- 15L
  writeLines(audit_table_lines(take_rows(x, seq_len(min(nrow(x), most_rows))), digits))
  if (nrow(x) > most_rows) {
    writeLines(paste("... and", nrow(x) - most_rows, "more; see as.data.frame()"))
  }
  writeLines(c(
    paste0(
      "bias: predicted less observed.",
      if (has_bias_intervals(x)) " Its interval does not allow for the search."
    ),
    "error: the mean absolute bias over bands of the score, which includes noise."
  ))
  if (!is.null(attr(x, "report"))) {
    report <- summary(x)
    measures <- if (is.null(report$measures$class)) describe_measures(report, digits)
    writeLines(c("", measures, describe_global_test(report$test)))
  }
  invisible(x)
}

#' An audit saved in format 1 has none
#' @inheritParams audit_report
#' @noRd
has_bias_intervals <- function(x) {
  all(c("conf.low", "conf.high") %in% names(x))
}

#' @param x Rows of a result of [audit_calibration()].
#' @param digits Whole number.
#' @return Character vector; the lines of their table.
#' @noRd
audit_table_lines <- function(x, digits) {
  means <- format_rounded(cbind(x$observed, x$predicted), digits)
  bias <- format_rounded(cbind(x$bias, x$calibration_error, x$conf.low, x$conf.high), digits)
  columns <- list(
    class = x[["class"]],
    n = x$n,
    observed = means[, 1L],
    predicted = means[, 2L],
    bias = bias[, 1L],
    `95% interval` = if (has_bias_intervals(x)) {
      ifelse(is.na(x$conf.low), "", paste(bias[, 3L], "to", bias[, 4L]))
    },
    error = bias[, 2L],
    p.value = vapply(x$p.value, format.pval, "", digits = 2, eps = 1e-4)
  )
  align <- function(name, x) format(c(name, trimws(x)), justify = "right")
  columns <- columns[lengths(columns) > 0L]
  figures <- do.call(paste, unname(Map(align, names(columns), columns)))
  # A rule that is too long for its line gets a line for each condition.
  labels <- as.list(c("group", as.character(x$group)))
  is_long <- nchar(labels, "width") + nchar(figures[1L], "width") + 2L > getOption("width")
  labels[is_long] <- strsplit(gsub(" & ", "\n  & ", labels[is_long], fixed = TRUE), "\n")
  beside <- character(sum(lengths(labels)))
  beside[cumsum(lengths(labels)) - lengths(labels) + 1L] <- figures
  trimws(paste("", format(unlist(labels)), beside), "right")
}

#' @inheritParams audit_report
#' @return Character vector of lines.
#' @noRd
describe_audit <- function(x) {
  outcome <- attr(x, "outcome")
  report <- attr(x, "report")
  score <- if (!is.null(outcome)) {
    cli::format_inline(switch(
      outcome_kind(outcome),
      binary = "Score: the chance that {.var {outcome$name}} is {.val {outcome$classes[2]}}",
      multiclass = "Score: the chance of each class of {.var {outcome$name}}",
      continuous = "Score: a prediction of {.var {outcome$name}}"
    ))
  }
  details <- c(
    if (!is.null(report$clusters)) paste("in", format_count(report$clusters), "clusters"),
    if (!is.null(report$censored)) {
      counts <- format_count(c(report$events, report$censored))
      paste(counts[1L], "events and", counts[2L], "censored before the horizon")
    }
  )
  as.character(c(
    score,
    if (length(details)) paste("Rows:", toString(c(format_count(report$rows), details)))
  ))
}

#' @export
tidy.rectify_audit <- function(x, ...) {
  check_no_dots(...)
  structure(as.data.frame(x), outcome = NULL, report = NULL)
}

#' @rdname summary.rectify_audit
#' @param type `"groups"` plots the bias of the worst groups with 95% intervals, and `"curve"` the
#'   calibration curve.
#' @export
plot.rectify_audit <- function(x, type = "groups", alpha = 0.05, ...) {
  check_no_dots(...)
  if (check_choice(type, "type", c("groups", "curve")) == "curve") {
    return(plot_calibration_curve(x, alpha))
  }
  if (!missing(alpha)) {
    abort_rectify("argument", "{.arg alpha} is for {.code type = \"curve\"}.")
  }
  worst <- take_rows(x, seq_len(min(nrow(x), 20L)))
  labels <- make.unique(paste0(
    worst$group,
    if (!is.null(worst$class)) paste0(" [", worst$class, "]")
  ))
  worst$group <- top_down(labels)
  verdicts <- c("Beyond chance (adjusted p < 0.05)", "Within chance")
  worst$verdict <- verdicts[1L + (worst$p.value >= 0.05)]
  title <- "Predicted less observed"
  intervals <- NULL
  if (has_bias_intervals(x)) {
    title <- interval_title(title, 0.95)
    intervals <- ggplot2::geom_linerange(
      aesthetics(xmin = "conf.low", xmax = "conf.high"),
      na.rm = TRUE
    )
  }
  new_plot(worst, x = "bias", y = "group", colour = "verdict") +
    ggplot2::geom_vline(xintercept = 0, colour = "grey50") +
    list(intervals) +
    ggplot2::geom_point(aesthetics(size = "n")) +
    ggplot2::scale_colour_manual(
      values = stats::setNames(c(plot_colours[["red"]], "grey55"), verdicts)
    ) +
    ggplot2::scale_size("Rows", range = c(1.5, 4.5), labels = format_count) +
    ggplot2::labs(x = title, y = NULL, colour = NULL) +
    ggplot2::theme(legend.box = "vertical", legend.spacing.y = ggplot2::unit(0, "pt"))
}
