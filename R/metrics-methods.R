# Methods for the result of ipd_metrics().

#' The shape of a result of [select_shares()]
#' @param rows Integer.
#' @noRd
shares_shape <- function(rows) {
  function(x) is.double(x) && identical(dimnames(x), list(NULL, share_fields)) && nrow(x) == rows
}

#' Each share's interval: that of [ipd()], lengthened to Korn and Graubard's where that is longer
#'
#' Wilson's interval alone misses up to 16% of the time when under one error is expected.
#' @param shares Result of [select_shares()].
#' @param tail Number; the probability beyond each end.
#' @return A matrix of lower and upper ends.
#' @noRd
share_ends <- function(shares, tail) {
  x <- lapply(rlang::set_names(share_fields), function(field) unname(shares[, field]))
  # A few rows hide fewer misses than a Poisson count would: none has chance (1 - share)^rows.
  x$unseen <- expm1(log(tail) * cbind(x$unseen_below, x$unseen_above)) / log(tail)
  ends <- matrix(interval_rules$skewed_wilson$ends(x, tail), ncol = 2L)
  varies <- which(x$se > 0)
  se <- x$se[varies] * stats::qt(tail, x$df[varies]) / stats::qnorm(tail)
  rarer <- pmin(x$estimate, 1 - x$estimate)[varies]
  rows <- pmin(pmax(rarer * (1 - rarer) / se^2, 1 / x$se[varies]), 1e12)
  lowest <- function(share) stats::qbeta(tail, rows * share, rows * (1 - share) + 1)
  ends[varies, 1L] <- pmin(ends[varies, 1L], lowest(x$estimate[varies]))
  ends[varies, 2L] <- pmax(ends[varies, 2L], 1 - lowest(1 - x$estimate[varies]))
  ends[which(x$se == 0), ] <- x$estimate[which(x$se == 0)]
  ends
}

#' @param fit A `rectify_metrics` fit.
#' @inheritParams share_ends
#' @return A matrix with each metric's estimate, standard error and two ends.
#' @noRd
metric_intervals <- function(fit, tail) {
  steps <- 12L
  shares <- do.call(rbind, c(list(fit$accuracy), lapply(fit$tables, `[[`, "shares")))
  tails <- stats::pnorm(stats::qnorm(tail) * seq_len(steps) / steps)
  ends <- vapply(tails, share_ends, shares[, 1:2], shares = shares)
  curves <- t(cbind(ends[, 1L, steps:1], shares[, "estimate"], ends[, 2L, ]))
  of_classes <- lapply(seq_along(fit$tables), function(k) {
    own <- 3L * k + -1:1
    input <- list(points = nrow(curves), curves = curves[, own], se = shares[own, "se"])
    .Call(ffi_class_metrics, c(input, fit$tables[[k]]["correlation"]))
  })
  unname(do.call(rbind, c(list(c(shares[1L, 1:2], ends[1L, , steps])), of_classes)))
}

#' @export
# nolint start: object_name_linter. The generic is in another file.
as_estimates.rectify_metrics <- function(x) {
  x <- open_fit(x)
  metric <- c("accuracy", rep(c("precision", "recall", "F1"), length(x$tables)))
  class <- c(NA, rep(names(x$tables), each = 3L))
  values <- metric_intervals(x, x$options$alpha / 2)
  new_estimates(
    `names<-`(values[, 1L], paste0(metric, ifelse(is.na(class), "", paste(":", class)))),
    values[, 2L],
    df = NULL,
    covariance = NULL,
    alpha = x$options$alpha,
    rule = "inversion",
    labels = list(metric = metric, class = class),
    sample_size = x$sample_size,
    invert = function(tail) {
      (if (abs(2 * tail / x$options$alpha - 1) < 1e-9) values else metric_intervals(x, tail))[, 3:4]
    }
  )
}
# nolint end

#' @rdname ipd_metrics
#' @export
coef.rectify_metrics <- coef_estimates

#' @rdname ipd_metrics
#' @export
confint.rectify_metrics <- confint_estimates

#' @export
vcov.rectify_metrics <- function(object, ...) {
  abort_rectify(
    "unsupported",
    c(
      "Each metric is estimated by itself, so they have no joint covariance.",
      i = "For their standard errors and intervals, use {.fn tidy}."
    )
  )
}

#' @export
summary.rectify_metrics <- function(object, ...) {
  open_fit(object)
}

#' @export
tidy.rectify_metrics <- tidy_estimates

#' @export
glance.rectify_metrics <- function(x, ...) {
  x <- open_fit(x)
  new_frame(list(method = x$method, nobs = x$n + x$N, n_labeled = x$n, n_unlabeled = x$N))
}

#' @export
as.data.frame.rectify_metrics <- function(x, ...) {
  tidy(x)
}

#' @rdname ipd_metrics
#' @export
print.rectify_metrics <- function(x, digits = 3L, ...) {
  fit <- open_fit(x)
  check_digits(digits)
  estimates <- as_estimates(fit)
  numbers <- cbind(Estimate = estimates$estimate, `Std. Error` = estimates$se, stats::confint(fit))
  abstentions <- double_quote(first_few(fit$abstentions))
  heading <- c(
    sprintf(
      "How well %s predicts %s, by %s",
      fit$names[["prediction"]],
      fit$names[["outcome"]],
      ipd_methods[[fit$method]]$title
    ),
    describe_rows(fit, fit$design)
  )
  closing <- c(
    sprintf("Wrong in %s of the labeled rows.", format_count(fit$errors)),
    if (fit$errors == 0) "The intervals hold only if the predictions were made without the labels.",
    if (length(abstentions)) paste("Not a class, so counted as wrong:", toString(abstentions))
  )
  print_table(heading, formatC(numbers, digits, format = "f"), closing)
  invisible(x)
}

#' @rdname ipd_metrics
#' @export
plot.rectify_metrics <- function(x, ...) {
  check_no_dots(...)
  table <- tidy(x)
  table$row <- top_down(replace(table$class, 1L, "(all rows)"))
  table$series <- table$metric
  forest_plot(table, interval_title("Estimate", 1 - x$options$alpha))
}
