#' @param title String.
#' @param pilot Result of [read_pilot()].
#' @param table Character matrix.
#' @param notes Character vector.
#' @noRd
print_plan <- function(title, pilot, table, notes) {
  terms <- unique(names(pilot$groups$shares)) %||% pilot$terms$term
  error <- max(stats::median(pilot$terms$error), 0.01)
  population <- if (pilot$finite) "The rows are the whole population."
  closing <- paste0(
    "From a pilot of ",
    format_count(pilot$n),
    " labels",
    if (!pilot$uses_predictions) " that did not use the predictions",
    if (is.finite(error)) sprintf("; widths have a standard error of about %.0f%%", 100 * error),
    "."
  )
  opening <- paste0(pilot$estimand, ": ", list_some(terms, 3L))
  print_table(c(title, opening), table, c(notes, population, closing))
}

#' @param alpha Number.
#' @noRd
width_title <- function(alpha) {
  sprintf("Width of the %s%% interval", format(100 * (1 - alpha)))
}

#' The curve of a plan and that of its plain alternative, with the planned points marked
#' @param curves Data frame of `x`, `y`, `design`, and perhaps `panel`.
#' @param points Data frame of `x`, `y` and any `panel`; or `NULL`.
#' @param y_title,x_title Strings.
#' @noRd
plot_plan <- function(curves, points, y_title, x_title = "Labeled rows") {
  curves$design <- factor(curves$design, unique(curves$design))
  new_plot(curves, x = "x", y = "y") +
    ggplot2::geom_line(aesthetics(colour = "design", linetype = "design")) +
    list(
      if (!is.null(points)) ggplot2::geom_point(data = points, size = 2),
      if (!is.null(curves$panel)) ggplot2::facet_wrap("panel")
    ) +
    ggplot2::scale_x_continuous(labels = format_count) +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(x = x_title, y = y_title) +
    against_plain_style()
}
