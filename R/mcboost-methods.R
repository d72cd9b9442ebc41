#' Summarise a multicalibrated fit
#'
#' `print()` gives the largest bias (prediction less outcome) among the `groups`, before and after.
#' `summary()` shows each group's bias before and after calibration, `tidy()` the loss round by
#' round, and `glance()` one row for the whole fit. The loss is the log loss, or the mean squared
#' error for a continuous outcome and under the published rules.
#'
#' Without `newdata`, the table is the one recorded at the fit, from out-of-fold predictions where
#' there were any, and without groups of fewer than five rows. Fresh rows are the better test.
#' For a censored outcome, `observed` allows for the censoring in the rows at hand; see [mcboost()].
#'
#' @param object,x A fit from [mcboost()].
#' @param newdata Optionally, a data frame or survey design with the outcome, on which to measure
#'   the bias.
#' @param groups The groups to report in `newdata`, as in [mcboost()]; by default, the fit's own.
#' @param weights,cluster,na_action As in [mcboost()], for `newdata`.
#' @param ... Passed from `plot()` to `summary()`; otherwise not used, and must be empty.
#' @return `summary()` returns a list with the data frames `glance` and `bias`. The latter has
#'   `variable`, `level`, `n`, the `observed` mean, `bias_before` and `bias_after` (prediction less
#'   outcome), the `std.error` of the latter, and `class` if there are several.
#'
#'   `tidy()` returns `round`, `auditor`, `training_loss` and `held_out_loss`; round 0 is the
#'   initial predictor. `plot()` returns a ggplot.
#' @examples
#' set.seed(1)
#' rows <- data.frame(x = rnorm(2000), smoker = sample(c("no", "yes"), 2000, TRUE))
#' rows$score <- plogis(rows$x)
#' rows$y <- rbinom(2000, 1, plogis(rows$x + (rows$smoker == "yes")))
#' fit <- mcboost(y - score ~ x, rows, groups = ~smoker)
#'
#' summary(fit)
#' tidy(fit)
#' glance(fit)
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' plot(fit, type = "groups")
#' @export
summary.rectify_mcboost <- function(
  object,
  newdata = NULL,
  groups = NULL,
  weights = NULL,
  ...,
  cluster = NULL,
  na_action = "na.fail"
) {
  check_no_dots(...)
  fit <- open_fit(object)
  columns <- quote_arguments(c("groups", "weights", "cluster"))
  given <- c(!vapply(columns, rlang::quo_is_null, NA), na_action = !missing(na_action))
  if (is.null(newdata) && any(given)) {
    abort_rectify(
      "argument",
      "A fit keeps no rows, so give {.arg newdata} with {.arg {names(which(given))}}."
    )
  }
  bias <- if (is.null(newdata)) {
    fit$bias
  } else {
    bias_in_new_rows(fit, new_design(newdata, columns[-1L], na_action, "newdata"), columns$groups)
  }
  structure(
    list(
      heading = describe_mcboost(fit),
      glance = glance(fit),
      bias = bias,
      is_new = !is.null(newdata)
    ),
    class = "rectify_mcboost_summary"
  )
}

#' @inheritParams read_new_rows
#' @inheritParams learn_sample
#' @noRd
bias_in_new_rows <- function(fit, design, groups) {
  sample <- read_sample(fit$blueprint, design, grouping_terms(groups, names(design$data), "groups"))
  sample$initial <- predict_initial(fit$initial, fit$blueprint, sample, "newdata")
  predictions <- predict_rounds(fit, sample, c(0, Inf))
  sample$groups <- sample$more_groups %||% sample$groups
  bias_by_group(sample, predictions[[1L]], predictions[[2L]], fit$blueprint$outcome, 1L)
}

#' @rdname summary.rectify_mcboost
#' @export
tidy.rectify_mcboost <- function(x, ...) {
  check_no_dots(...)
  open_fit(x)$history
}

#' @rdname summary.rectify_mcboost
#' @export
glance.rectify_mcboost <- function(x, ...) {
  check_no_dots(...)
  fit <- open_fit(x)
  history <- fit$history
  held_out <- !anyNA(history$held_out_loss)
  losses <- if (held_out) history$held_out_loss else history$training_loss
  data.frame(
    outcome = outcome_kind(fit$blueprint$outcome),
    update = fit$layer$update,
    rounds = nrow(history) - 1L,
    loss = if (fit$layer$family == "gaussian") "squared error" else "log loss",
    held_out = held_out,
    loss_before = losses[1L],
    loss_after = losses[length(losses)],
    nobs = fit$rows
  )
}

#' @export
nobs.rectify_mcboost <- function(object, ...) {
  open_fit(object)$rows
}

#' @importFrom stats fitted
#' @export
fitted.rectify_mcboost <- function(object, ...) {
  abort_rectify("argument", "A fit keeps no rows; use {.code predict(fit, data)}.")
}

#' @export
print.rectify_mcboost <- function(x, ...) {
  writeLines(describe_mcboost(open_fit(x)))
  invisible(x)
}

#' @export
print.rectify_mcboost_summary <- function(x, digits = 3, ...) {
  rows <- if (x$is_new) "the new rows" else "the fit's own rows"
  writeLines(c(x$heading, "", paste0("Bias (prediction less outcome) in ", rows, ":")))
  print_rounded(x$bias, digits)
  invisible(x)
}

#' @inheritParams read_new_rows
#' @return Character vector of lines.
#' @noRd
describe_mcboost <- function(fit) {
  blueprint <- fit$blueprint
  outcome <- blueprint$outcome
  title <- switch(
    outcome_kind(outcome),
    binary = paste0("probability that ", outcome$name, " is ", outcome$classes[2L]),
    continuous = paste("prediction of", outcome$name),
    multiclass = paste("probabilities of", length(outcome$classes), "classes of", outcome$name)
  )
  initial <- switch(
    fit$initial$kind,
    score = paste("the scores in", blueprint$score$name),
    constant = "the outcome's mean",
    model = paste("a fitted", class(fit$initial$model)[1L]),
    learner = paste("a", fit$initial$learner, "fitted here, audited out of fold"),
    "a function"
  )
  rows <- c(
    format_count(fit$rows),
    if (isTRUE(fit$is_weighted)) "weighted",
    if (!is.null(fit$clusters)) paste("in", format_count(fit$clusters), "clusters"),
    if (isTRUE(fit$omitted > 0)) paste(format_count(fit$omitted), "dropped for missing values")
  )
  losses <- glance(fit)
  shown <- format(c(losses$loss_before, losses$loss_after), digits = 4, trim = TRUE)
  where <- if (losses$held_out) "held out" else "on the fitted rows"
  lines <- c(
    Initial = initial,
    Rows = toString(rows),
    Features = describe_variables(blueprint$features),
    Groups = describe_variables(blueprint$groups),
    Rounds = paste0(
      describe_rounds(fit, fit$max_iter),
      if (losses$rounds == 0L) ", so the predictions are unchanged"
    ),
    describe_bias(fit$bias),
    Loss = sprintf("%s before, %s after (%s, %s)", shown[1L], shown[2L], losses$loss, where),
    Embedded = describe_embedded(fit$initial, fit$auditors)
  )
  c(paste("Multicalibrated", title), labelled_lines(lines))
}

#' The largest bias before calibration and after it, and where each is
#' @inheritParams plot_group_bias
#' @return A named string.
#' @noRd
describe_bias <- function(bias) {
  group <- subgroup_names(bias$variable, bias$level, "all rows")
  place <- paste0(group, if (!is.null(bias$class)) paste(", class", bias$class))
  worst <- c(which.max(abs(bias$bias_before)), which.max(abs(bias$bias_after)))
  values <- c(bias$bias_before[worst[1L]], bias$bias_after[worst[2L]])
  shown <- format(zapsmall(values, 2), scientific = 4, trim = TRUE)
  shown <- paste(shown, c("before", "after"))
  if (nrow(bias) == 1L) {
    return(c(Bias = toString(shown)))
  }
  c(`Worst bias` = toString(paste0(shown, " (", place[worst], ")")))
}

#' @rdname summary.rectify_mcboost
#' @param type `"loss"` plots the loss by round; `"groups"` plots each group's bias before and after
#'   calibration, with a 95% interval.
#' @export
plot.rectify_mcboost <- function(x, type = "loss", ...) {
  if (check_choice(type, "type", c("loss", "groups")) == "groups") {
    return(plot_group_bias(summary(x, ...)$bias))
  }
  check_no_dots(...)
  history <- tidy(x)
  losses <- data.frame(
    round = history$round,
    loss = c(history$training_loss, history$held_out_loss),
    rows = rep(c("Fitted rows", "Held-out rows"), each = nrow(history))
  )
  new_plot(losses[!is.na(losses$loss), ], x = "round", y = "loss", colour = "rows") +
    list(if (nrow(history) > 1L) ggplot2::geom_line(), ggplot2::geom_point(size = 1.2)) +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(floor(pretty(limits)))) +
    ggplot2::scale_colour_manual(values = unname(plot_colours[c("red", "blue")])) +
    ggplot2::labs(x = "Round", y = paste("Mean", glance(x)$loss), colour = NULL)
}

#' @param bias Result of [bias_by_group()].
#' @noRd
plot_group_bias <- function(bias) {
  margin <- c(rep(NA, nrow(bias)), stats::qnorm(0.975) * bias$std.error)
  table <- data.frame(
    bias[c("n", "observed", "std.error")],
    row = group_axis(bias),
    class = bias$class %||% "",
    series = rep(c("Before", "After"), each = nrow(bias)),
    estimate = c(bias$bias_before, bias$bias_after)
  )
  table[c("conf.low", "conf.high")] <- list(table$estimate - margin, table$estimate + margin)
  title <- "Mean prediction less mean outcome"
  forest_plot(table, title, plot_colours[c("red", "blue")], reference = 0) +
    list(if (!is.null(bias$class)) ggplot2::facet_wrap("class"))
}
