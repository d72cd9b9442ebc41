#' @export
# nolint start: object_name_linter, object_length_linter. The generic is in another file.
as_estimates.rectify_multi_cate <- function(x) {
  effects <- open_fit(x)$effects
  new_estimates(
    stats::setNames(effects$estimate, as.character(group_axis(effects))),
    effects$std.error,
    effects$df,
    covariance = NULL,
    alpha = 0.05,
    labels = effects[c("variable", "level", "n")],
    notes = effects[c("uncorrected", "corrected")]
  )
}
# nolint end

#' @rdname predict.rectify_multi_cate
#' @export
tidy.rectify_multi_cate <- function(
  x,
  alpha = 0.05,
  ...,
  conf.level = 1 - alpha # nolint: object_name_linter.
) {
  check_no_dots(...)
  check_number(alpha, "alpha", 0, 1, open = TRUE)
  tidy_estimates(x, conf.level = conf.level)
}

#' @rdname predict.rectify_multi_cate
#' @export
glance.rectify_multi_cate <- function(x, ...) {
  check_no_dots(...)
  x <- open_fit(x)
  overall <- tidy(x)[1L, ]
  rounds <- vapply(do.call(c, x$corrections), function(part) count_rounds(part$layer), 0)
  data.frame(
    strategy = x$strategy,
    learner = x$learners$treated$learner,
    rounds = as.integer(sum(rounds)),
    overall[c("estimate", "std.error")],
    heterogeneity_p_value = x$heterogeneity_p_value %||% NA_real_,
    poor_overlap = x$overlap$share,
    trial_rows = sum(x$rows[-1L, ]),
    nobs = nobs(x)
  )
}

#' @export
nobs.rectify_multi_cate <- function(object, ...) {
  sum(open_fit(object)$rows)
}

#' @rdname predict.rectify_multi_cate
#' @export
summary.rectify_multi_cate <- function(object, alpha = 0.05, ...) {
  check_no_dots(...)
  structure(
    list(heading = describe_multi_cate(object), effects = tidy(object, alpha), alpha = alpha),
    class = "rectify_multi_cate_summary"
  )
}

#' @export
print.rectify_multi_cate <- function(x, ...) {
  writeLines(describe_multi_cate(x))
  invisible(x)
}

#' @export
print.rectify_multi_cate_summary <- function(x, digits = 3, ...) {
  level <- format(100 * (1 - x$alpha))
  writeLines(c(
    x$heading,
    "",
    paste0("Average effects with ", level, "% intervals, and mean predictions:")
  ))
  print_rounded(x$effects[names(x$effects) != "std.error"], digits)
  invisible(x)
}

#' @param fit Object of class `rectify_multi_cate`.
#' @noRd
describe_contrast <- function(fit) {
  outcome <- fit$blueprint$outcome
  arms <- fit$treatment$classes
  on <- if (length(outcome$classes)) {
    sprintf("P(%s = %s)", outcome$name, outcome$classes[2L])
  } else {
    outcome$name
  }
  sprintf("of %s = %s (against %s) on %s", fit$treatment$name, arms[2L], arms[1L], on)
}

#' @inheritParams describe_contrast
#' @return Character vector of lines.
#' @noRd
describe_multi_cate <- function(fit) {
  fit <- open_fit(fit)
  overall <- tidy(fit)[1L, ]
  samples <- rownames(fit$rows)
  counts <- sprintf(
    "%s treated, %s controls",
    format_count(fit$rows[, 2L]),
    format_count(fit$rows[, 1L])
  )
  calibrations <- do.call(c, fit$corrections)
  rounds <- vapply(calibrations, describe_rounds, "", fit$max_iter)
  where <- if (fit$strategy == "t") paste(names(fit$corrections), "arm") else paste("on", samples)
  numbers <- format(
    unlist(overall[c("estimate", "conf.low", "conf.high", "uncorrected")]),
    digits = 3,
    trim = TRUE
  )
  c(
    paste("Multi-accurate effect", describe_contrast(fit)),
    labelled_lines(c(
      Strategy = c(dr = "doubly robust", t = "T-learner")[[fit$strategy]],
      Learner = fit$learners$treated$learner,
      stats::setNames(counts, c("Data", "Trial")[seq_along(counts)]),
      Features = describe_variables(fit$blueprint$features),
      Groups = describe_variables(fit$blueprint$groups),
      stats::setNames(rounds, paste0("Rounds, ", where)),
      Average = sprintf(
        "%s (95%% interval %s to %s) in the %s; uncorrected, %s",
        numbers[1L],
        numbers[2L],
        numbers[3L],
        samples[length(samples)],
        numbers[4L]
      ),
      Variation = describe_heterogeneity(fit),
      Overlap = if (fit$overlap$share > 0) {
        paste(format_share(fit$overlap$share), "of rows have few comparable rows in one arm")
      },
      Embedded = describe_embedded(
        fit$learners$treated,
        unlist(lapply(calibrations, `[[`, "auditors"))
      )
    ))
  )
}

#' @inheritParams describe_contrast
#' @noRd
describe_heterogeneity <- function(fit) {
  if (is.null(fit$heterogeneity_p_value)) {
    return(NULL)
  }
  blend <- utils::tail(fit$corrections$effect, 1L)[[1L]]$blend
  paste0(
    describe_p_value(fit$heterogeneity_p_value),
    " against a constant effect",
    if (!is.null(blend) && all(blend$weights == 0)) "; every row gets the average"
  )
}

#' @rdname predict.rectify_multi_cate
#' @export
plot.rectify_multi_cate <- function(x, newdata = NULL, ...) {
  check_no_dots(...)
  if (is.null(newdata)) {
    return(plot_average_effects(tidy(x), utils::tail(rownames(x$rows), 1L)))
  }
  effects <- augment(x, newdata)[c(".initial", ".fitted")]
  new_plot(effects, x = ".initial", y = ".fitted") +
    ggplot2::geom_abline(colour = "grey50") +
    ggplot2::geom_point(colour = plot_colours[["blue"]], alpha = 0.3, size = 1) +
    ggplot2::labs(x = "Uncorrected effect", y = "Corrected effect")
}

#' @param effects Result of `tidy()`.
#' @param sample `"data"` or `"trial"`; the rows that gave the estimates.
#' @noRd
plot_average_effects <- function(effects, sample) {
  series <- c(paste("Estimate from the", sample), "Uncorrected learner", "Corrected")
  none <- rep(NA, 2L * nrow(effects))
  table <- data.frame(
    effects[c("n", "std.error")],
    row = group_axis(effects),
    series = rep(series, each = nrow(effects)),
    estimate = c(effects$estimate, effects$uncorrected, effects$corrected),
    conf.low = c(effects$conf.low, none),
    conf.high = c(effects$conf.high, none)
  )
  colours <- c("grey40", plot_colours[c("red", "blue")])
  forest_plot(table, interval_title("Average effect", 0.95), colours, reference = 0)
}
