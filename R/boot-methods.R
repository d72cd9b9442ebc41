#' Methods for the result of ipd_boot()
#'
#' In the print-out, `Width` is each standard error as a share of that from the labels alone, and
#' `Weight` is the element's `lambda`. Intervals and p-values come from the resamples, so they need
#' not be those of the estimate and its standard error, and no p-value is below about `2 / nboot`.
#'
#' @inheritParams rectify_ipd
#' @param x,object A `rectify_boot` fit.
#' @param exponentiate A flag; give the exponential of the estimate and its interval, for a
#'   statistic on a log scale? Standard errors stay on that scale.
#' @return `tidy()` gives a data frame with a row for each element of the statistic, and `glance()`
#'   one row for the fit. `plot()` gives a ggplot of the resampled estimates with their interval,
#'   beside those from the labels alone. The others give what they do for `glm()`.
#' @examples
#' set.seed(1)
#' d <- simdat(c(300, 150, 1000))
#' spread <- function(d) c(sd = sd(d$Y), iqr = IQR(d$Y))
#' fit <- ipd_boot(spread, d, c(Y = "f"), label = "set_label", nboot = 200)
#' summary(fit)
#' confint(fit, "sd", level = 0.9)
#' tidy(fit)
#' @name rectify_boot
NULL

#' @rdname rectify_boot
#' @export
print.rectify_boot <- function(x, digits = 3L, ...) {
  print_boot(x, c("Weight", "Eff. labels"), digits)
  invisible(x)
}

#' @rdname rectify_boot
#' @export
summary.rectify_boot <- function(object, ...) {
  check_boot_fit(object)
  check_no_dots(...)
  table <- cbind(
    Estimate = object$coefficients,
    `Std. Error` = object$se,
    `p-value` = object$p_value
  )
  structure(list(fit = object, coefficients = table), class = "rectify_boot_summary")
}

#' @export
print.rectify_boot_summary <- function(x, digits = 3L, ...) {
  print_boot(x$fit, character(), digits)
  invisible(x)
}

#' @param fit A `rectify_boot` fit.
#' @param hidden Character vector of the columns to leave out.
#' @param digits Whole number.
#' @noRd
print_boot <- function(fit, hidden, digits) {
  check_boot_fit(fit)
  check_digits(digits)
  ratio <- width_ratio(fit)
  numbers <- cbind(Estimate = fit$coefficients, `Std. Error` = fit$se, stats::confint(fit))
  is_least <- tail_probability(fit$p_value, fit$options$alternative) < 1.001 / (nrow(fit$draws) + 1)
  table <- cbind(
    sub("[.]$", "", formatC(numbers, digits = digits, format = "g", flag = "#")),
    `p-value` = paste0(ifelse(is_least, "<", ""), formatC(fit$p_value, digits = 2L, format = "fg")),
    Width = sprintf("%.0f%%", 100 * ratio),
    Weight = formatC(fit$lambda, digits = 2L, format = "f"),
    `Eff. labels` = format_count(round(fit$n / ratio^2))
  )
  counts <- format_count(c(fit$nboot, fit$n, fit$N, fit$failed))
  heading <- c(
    sprintf("Predict-then-debias bootstrap, with %s resamples", counts[1L]),
    sprintf(
      "%s labeled and %s unlabeled rows, with %s",
      counts[2L],
      counts[3L],
      toString(fit$design)
    ),
    if (any(fit$omitted > 0)) describe_omitted(fit),
    if (fit$failed > 0) {
      sprintf("The statistic failed in %s resamples, which are left out.", counts[4L])
    }
  )
  writeLines(c(strwrap(heading, exdent = 2L), ""))
  print(table[, !colnames(table) %in% hidden, drop = FALSE], quote = FALSE, right = TRUE)
  typical <- typical_width_ratio(fit)
  writeLines(c(
    sprintf("\nWidth against the labels alone: %.0f%%", 100 * typical),
    if (isTRUE(typical > 0.97)) "The predictions gained little or nothing over the labels alone."
  ))
}

#' @rdname rectify_boot
#' @export
vcov.rectify_boot <- function(object, ...) {
  check_boot_fit(object)$vcov
}

#' @rdname rectify_boot
#' @export
nobs.rectify_boot <- function(object, ...) {
  check_boot_fit(object)
  object$n + object$N
}

#' @rdname rectify_boot
#' @export
confint.rectify_boot <- function(object, parm = NULL, level = 1 - object$options$alpha, ...) {
  check_boot_fit(object)
  check_no_dots(...)
  check_number(level, "level", 0, 1, open = TRUE)
  ends <- boot_interval(object, 1 - level)
  below <- switch(object$options$alternative, less = 0, greater = 1 - level, (1 - level) / 2)
  colnames(ends) <- paste(signif(100 * (below + c(0, level)), 6L), "%")
  ends[chosen_elements(object, parm), , drop = FALSE]
}

#' @inheritParams print_boot
#' @param parm Character or integer vector, or `NULL` for all.
#' @noRd
chosen_elements <- function(fit, parm) {
  terms <- names(fit$coefficients)
  unname(vapply(parm %||% seq_along(terms), coordinate_position, 0L, terms, "parm"))
}

#' @rdname rectify_boot
#' @export
tidy.rectify_boot <- function(
  x,
  conf.int = TRUE, # nolint: object_name_linter.
  conf.level = 1 - x$options$alpha, # nolint: object_name_linter.
  exponentiate = FALSE,
  ...
) {
  check_boot_fit(x)
  scale <- if (check_flag(exponentiate, "exponentiate")) exp else identity
  table <- data.frame(
    term = names(x$coefficients),
    estimate = scale(x$coefficients),
    std.error = x$se,
    p.value = x$p_value,
    row.names = NULL
  )
  if (check_flag(conf.int, "conf.int")) {
    table[c("conf.low", "conf.high")] <- scale(stats::confint(x, level = conf.level))
  }
  table
}

#' @rdname rectify_boot
#' @export
glance.rectify_boot <- function(x, ...) {
  check_boot_fit(x)
  ratio <- typical_width_ratio(x)
  data.frame(
    nobs = nobs.rectify_boot(x),
    n_labeled = x$n,
    n_unlabeled = x$N,
    nboot = x$nboot,
    failed = x$failed,
    width_ratio = ratio,
    effective_labels = x$n / ratio^2
  )
}

#' @rdname rectify_boot
#' @export
plot.rectify_boot <- function(x, parm = NULL, ...) {
  check_boot_fit(x)
  check_no_dots(...)
  need_package("ggplot2", "to draw plots")
  chosen <- unique(chosen_elements(x, parm))
  terms <- factor(names(x$se)[chosen], names(x$se)[chosen])
  designs <- c("With predictions", "Labels alone")
  draws <- data.frame(
    value = c(x$draws[, chosen], x$labels_alone_draws[, chosen]),
    term = rep(terms, each = nrow(x$draws)),
    design = factor(rep(designs, each = nrow(x$draws) * length(chosen)), designs)
  )
  intervals <- data.frame(
    term = terms,
    value = x$coefficients[chosen],
    x$ci[chosen, , drop = FALSE]
  )
  ggplot2::ggplot(draws, ggplot2::aes(.data$value)) +
    ggplot2::geom_density(
      ggplot2::aes(colour = .data$design, linetype = .data$design),
      key_glyph = "path"
    ) +
    ggplot2::geom_pointrange(
      ggplot2::aes(y = 0, xmin = .data$lower, xmax = .data$upper),
      intervals
    ) +
    ggplot2::facet_wrap(ggplot2::vars(.data$term), scales = "free") +
    ggplot2::labs(x = interval_title("Resampled estimates", 1 - x$options$alpha), y = "Density") +
    against_plain_style()
}
