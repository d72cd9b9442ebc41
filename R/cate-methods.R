#' @rdname predict.rectify_multi_cate
#' @export
tidy.rectify_multi_cate <- function(x, alpha = 0.05, ...) {
  check_no_dots(...)
  check_number(alpha, "alpha", 0, 1, open = TRUE)
  effects <- validate_multi_cate(x)$effects
  require_field(is.data.frame(effects) && is.numeric(effects$df), "effects")
  margin <- stats::qt(1 - alpha / 2, effects$df) * effects$std.error
  data.frame(
    effects[c("variable", "level", "n", "estimate", "std.error")],
    conf.low = effects$estimate - margin,
    conf.high = effects$estimate + margin,
    effects[c("uncorrected", "corrected")]
  )
}

#' @rdname predict.rectify_multi_cate
#' @export
glance.rectify_multi_cate <- function(x, ...) {
  check_no_dots(...)
  overall <- tidy(x)[1L, ]
  rounds <- vapply(do.call(c, x$corrections), function(part) count_rounds(part$layer), 0)
  data.frame(
    strategy = x$strategy,
    learner = x$learners$treated$learner,
    rounds = as.integer(sum(rounds)),
    overall[c("estimate", "std.error")],
    poor_overlap = x$overlap$share,
    trial_rows = sum(x$rows[-1L, ]),
    nobs = nobs(x)
  )
}

#' @export
nobs.rectify_multi_cate <- function(object, ...) {
  sum(validate_multi_cate(object)$rows)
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
  on <- if (outcome$type == "binary") {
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
    unlist(overall[c("estimate", "conf.low", "conf.high")]),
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
      Groups = if (length(fit$blueprint$groups)) describe_variables(fit$blueprint$groups),
      stats::setNames(rounds, paste0("Rounds, ", where)),
      Average = sprintf(
        "%s (95%% interval %s to %s) in the %s",
        numbers[1L],
        numbers[2L],
        numbers[3L],
        samples[length(samples)]
      ),
      Embedded = describe_embedded(
        fit$learners$treated,
        unlist(lapply(calibrations, `[[`, "auditors"))
      )
    ))
  )
}

#' @rdname predict.rectify_multi_cate
#' @export
plot.rectify_multi_cate <- function(x, newdata = NULL, ...) {
  check_no_dots(...)
  need_package("ggplot2", "for plots")
  if (is.null(newdata)) {
    return(plot_average_effects(tidy(x)))
  }
  effects <- augment(x, newdata)[c(".initial", ".fitted")]
  ggplot2::ggplot(effects, column_aesthetics(x = ".initial", y = ".fitted")) +
    ggplot2::geom_abline(colour = "grey50") +
    ggplot2::geom_point(colour = before_after_colours[2L], alpha = 0.3, size = 1) +
    ggplot2::labs(x = "Uncorrected effect", y = "Corrected effect") +
    calibration_theme()
}

#' @param effects Result of `tidy()`.
#' @noRd
plot_average_effects <- function(effects) {
  effects$group <- group_axis(effects)
  stages <- c("Uncorrected learner", "Corrected")
  means <- data.frame(
    group = effects$group,
    effect = c(effects$uncorrected, effects$corrected),
    stage = factor(rep(stages, each = nrow(effects)), stages)
  )
  ggplot2::ggplot(means, column_aesthetics(y = "group")) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey50") +
    ggplot2::geom_linerange(
      column_aesthetics(xmin = "conf.low", xmax = "conf.high"),
      effects,
      colour = "grey40",
      na.rm = TRUE
    ) +
    ggplot2::geom_point(
      column_aesthetics(x = "effect", colour = "stage", shape = "stage"),
      size = 2.5
    ) +
    ggplot2::scale_colour_manual(values = before_after_colours) +
    ggplot2::labs(
      x = "Average effect (lines: doubly robust 95% intervals)",
      y = NULL,
      colour = NULL,
      shape = NULL
    ) +
    calibration_theme()
}
