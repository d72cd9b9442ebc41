#' @rdname summary.rectify_mcboost
#' @param type `"loss"` plots the loss by round; `"groups"` plots each group's bias before and after
#'   calibration, with a 95% interval.
#' @export
plot.rectify_mcboost <- function(x, type = "loss", ...) {
  check_choice(type, "type", c("loss", "groups"))
  need_package("ggplot2", "for plots")
  if (type == "groups") {
    return(plot_group_bias(summary(x, ...)$bias))
  }
  check_no_dots(...)
  history <- tidy(x)
  losses <- data.frame(
    round = history$round,
    loss = c(history$training_loss, history$held_out_loss),
    rows = rep(c("Fitted rows", "Held-out rows"), each = nrow(history))
  )
  losses <- losses[!is.na(losses$loss), ]
  ggplot2::ggplot(losses, column_aesthetics(x = "round", y = "loss", colour = "rows")) +
    list(if (nrow(history) > 1L) ggplot2::geom_line(), ggplot2::geom_point(size = 1.2)) +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(floor(pretty(limits)))) +
    ggplot2::scale_colour_manual(values = before_after_colours) +
    ggplot2::labs(x = "Round", y = paste("Mean", glance(x)$loss), colour = NULL) +
    calibration_theme()
}

before_after_colours <- c("#D55E00", "#0072B2")

#' @param ... Strings that name columns, named by their aesthetics.
#' @noRd
column_aesthetics <- function(...) {
  do.call(ggplot2::aes, lapply(list(...), as.symbol))
}

#' @noRd
calibration_theme <- function() {
  ggplot2::theme_minimal() +
    ggplot2::theme(legend.position = "bottom", panel.grid.minor = ggplot2::element_blank())
}

#' Labels for a table's rows, in its order from the top down
#' @param table Data frame with `variable` and `level`.
#' @noRd
group_axis <- function(table) {
  labels <- ifelse(
    table$variable == "overall",
    "All rows",
    paste0(table$variable, ": ", table$level)
  )
  factor(labels, rev(unique(labels)))
}

#' @param bias Result of [bias_by_group()].
#' @noRd
plot_group_bias <- function(bias) {
  points <- data.frame(
    group = group_axis(bias),
    class = bias$class %||% "",
    bias = c(bias$bias_before, bias$bias_after),
    stage = factor(rep(c("Before", "After"), each = nrow(bias)), c("Before", "After"))
  )
  after <- points[points$stage == "After", ]
  margin <- stats::qnorm(0.975) * bias$std.error
  after$lower <- after$bias - margin
  after$upper <- after$bias + margin
  ggplot2::ggplot(points, column_aesthetics(x = "bias", y = "group", colour = "stage")) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey50") +
    ggplot2::geom_linerange(
      column_aesthetics(xmin = "lower", xmax = "upper"),
      after,
      na.rm = TRUE,
      show.legend = FALSE
    ) +
    ggplot2::geom_point(column_aesthetics(shape = "stage"), size = 2.2) +
    ggplot2::scale_colour_manual(values = before_after_colours, limits = levels(points$stage)) +
    list(if (!is.null(bias$class)) ggplot2::facet_wrap("class")) +
    ggplot2::labs(x = "Mean prediction less mean outcome", y = NULL, colour = NULL, shape = NULL) +
    calibration_theme()
}
