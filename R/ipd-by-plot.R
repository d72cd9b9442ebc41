#' Plot estimates for each group
#'
#' Draws each group's estimate and interval, with its uncorrected prediction beside it, and a dotted
#' line at the overall estimate. Groups are sorted by their estimates, unless they are numbers, an
#' ordered factor, dates, or months as text (`"2024-03"`, `"March"`, `"Mar 2024"`, `"Mar-24"`). Each
#' term of `by` and each class gets a panel.
#'
#' Dates and months run from left to right, and so do over 60 groups in a term, of which only some
#' are named.
#'
#' @param x A fit from [ipd()] with `by`.
#' @param variable A character vector of terms of `by`; all by default.
#' @param class A character vector of classes; by default all, or the second of two.
#' @param ... Unused.
#' @return A ggplot.
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' d <- data.frame(product = rep(paste("Product", 1:20), each = 100))
#' d$stars <- rep(rnorm(20, 3.5, 0.5), each = 100) + rnorm(2000)
#' d$guess <- 1.5 + 0.7 * d$stars + rnorm(2000, sd = 0.4)
#' d$stars[rep(1:100, 20) > 10] <- NA
#' plot(ipd(stars - guess ~ 1, d, by = ~product, shrink = TRUE))
#' @export
plot.rectify_ipd_by <- function(x, variable = NULL, class = NULL, ...) {
  check_no_dots(...)
  fit <- open_by(x)
  table <- cbind(tidy(fit), prediction = fit$by_group$prediction)
  classes <- unique(table[["class"]]) %||% ""
  class <- class %||% if (length(classes) == 2L) classes[2L] else classes
  table$class <- keep_choices(table[["class"]] %||% "", class, classes, "class")
  table <- table[!is.na(table$class), ]
  is_overall <- seq_len(nrow(table)) <= nlevels(table$class)
  overall <- cbind(table[is_overall, c("class", "estimate")], line = "All rows")
  terms <- names(fit$spec$by$terms)[-1L]
  table$variable <- keep_choices(table$variable, variable %||% terms, terms, "variable")
  table <- order_groups(table[!is_overall & !is.na(table$variable), ], fit)

  title <- interval_title(if (fit$shrink) "Shrunk estimate" else "Estimate", 1 - fit$options$alpha)
  group_plot(table, overall, title) +
    ggplot2::labs(
      subtitle = describe_drawn(fit, levels(table$class)),
      caption = if (fit$shrink) "The intervals hold their level on average over the groups."
    )
}

#' @inheritParams solve_by_again
#' @param classes Character vector of the classes that are drawn.
#' @noRd
describe_drawn <- function(fit, classes) {
  if (length(classes) > 1L || !nzchar(classes)) {
    return(describe_estimand(fit))
  }
  paste("Share of", fit$outcome$name, "=", double_quote(classes))
}

#' A factor with the chosen levels, and `NA` for the others
#' @param x,chosen,choices Character vectors.
#' @param arg String; the name of the argument that chose.
#' @noRd
keep_choices <- function(x, chosen, choices, arg) {
  if (!is.character(chosen) || !length(chosen)) {
    abort_argument(chosen, arg, "a character vector")
  }
  factor(x, unique(choices[term_positions(chosen, choices, arg)]))
}

#' Give each group a `position`, with the first or largest first, and say if it `is_time`
#' @param table Data frame with the factors `variable` and `class`, and `level` and `estimate`.
#' @inheritParams solve_by_again
#' @noRd
order_groups <- function(table, fit) {
  by <- fit$spec$by
  labeled <- frame_rows(fit$spec$data, row_numbers(fit$labeled_rows))
  values <- lapply(by$variables, evaluate, labeled)
  has_order <- vapply(
    names(values),
    function(name) {
      x <- values[[name]]
      is.ordered(x) ||
        rlang::is_call(by$variables[[name]]$expr, "cut") ||
        !is.factor(x) && is.numeric(unclass(x)) && is.null(value_labels(x))
    },
    NA
  )
  in_term <- function(flags) {
    vapply(by$terms, function(term) any(flags[term]), NA)[as.character(table$variable)]
  }
  table$has_order <- in_term(has_order)
  classes <- nlevels(table$class)
  leading <- table[as.integer(table$class) == 1L, ]
  months <- stats::ave(leading$level, leading$variable, FUN = sortable_months)
  by_estimate <- ifelse(leading$has_order | !is.na(months), 0, -leading$estimate)
  sorted <- order(leading$variable, by_estimate, replace(months, leading$has_order, NA))
  table$position <- rep(order(sorted), each = classes)
  is_date <- vapply(values, inherits, NA, c("Date", "POSIXt"))
  table$is_time <- in_term(is_date) | table$variable %in% leading$variable[!is.na(months)]
  table
}

#' Text that sorts in the calendar's order; all `NA` unless every level is a month or a day
#' @param levels Character vector.
#' @noRd
sortable_months <- function(levels) {
  name <- tolower(sub("[ -](\\d{2}){1,2}$", "", levels))
  month <- (match(name, tolower(c(month.name, month.abb))) - 1L) %% 12L
  keys <- sprintf("%s-%02d", gsub("\\D", "", levels), month)
  keys[is.na(month)] <- NA
  is_numeric <- grepl("^\\d{4}-\\d{2}(-\\d{2})?$", levels)
  keys[is_numeric] <- levels[is_numeric]
  replace(keys, anyNA(keys[!is.na(levels)]), NA)
}

#' @param table Result of [order_groups()], with the intervals and `prediction`.
#' @param overall Data frame of each `class`'s `estimate`.
#' @param title String.
#' @noRd
group_plot <- function(table, overall, title) {
  most_named <- 60L
  groups <- table[as.integer(table$class) == 1L, ]
  groups <- groups[order(groups$position), ]
  largest <- max(tabulate(groups$variable))
  is_long <- largest > most_named
  is_across <- is_long || all(table$is_time)
  step <- if (is_across) ceiling(largest / 25) else 1L
  named <- groups[(sequence(tabulate(groups$variable)) - 1L) %% step == 0L, ]
  table$place <- factor(table$position, if (is_across) groups$position else rev(groups$position))
  series <- c("Estimate", "Uncorrected prediction")
  points <- rbind(
    data.frame(
      table[c("variable", "class", "place")],
      value = table$prediction,
      series = series[2L]
    ),
    data.frame(table[c("variable", "class", "place")], value = table$estimate, series = series[1L])
  )
  points <- points[!is.na(points$value), ]
  size <- min(2, max(12 / sqrt(largest), 0.3))
  panels <- list(
    variable = if (nlevels(table$variable) > 1L) ggplot2::vars(.data$variable),
    class = if (nzchar(levels(table$class)[1L])) ggplot2::vars(.data$class)
  )
  figure <- new_plot(table, y = "place") +
    ggplot2::geom_vline(aesthetics(xintercept = "estimate", linetype = "line"), overall) +
    ggplot2::scale_linetype_manual(NULL, values = "dotted") +
    ggplot2::geom_linerange(
      aesthetics(xmin = "conf.low", xmax = "conf.high"),
      colour = plot_colours[[if (is_long) "sky" else "blue"]],
      linewidth = size / 3,
      na.rm = TRUE
    ) +
    ggplot2::geom_point(
      aesthetics(x = "value", colour = "series", shape = "series"),
      points,
      size = size
    ) +
    ggplot2::scale_colour_manual(
      NULL,
      values = stats::setNames(plot_colours[c("blue", "red")], series)
    ) +
    ggplot2::scale_shape_manual(NULL, values = stats::setNames(c(16L, 4L), series)) +
    ggplot2::scale_y_discrete(breaks = as.character(named$position), labels = named$level) +
    ggplot2::guides(
      colour = ggplot2::guide_legend(order = 1L, override.aes = list(size = 2)),
      shape = ggplot2::guide_legend(order = 1L)
    ) +
    ggplot2::labs(x = title, y = if (is.null(panels$variable)) levels(table$variable))
  has_panels <- length(unlist(panels)) > 0L
  figure <- figure + ggplot2::theme(panel.spacing.x = ggplot2::unit(1, "lines"))
  if (!is_across) {
    facets <- ggplot2::facet_grid(panels$variable, panels$class, "free", "free_y")
    return(figure + list(if (has_panels) facets))
  }
  facets <- ggplot2::facet_grid(panels$class, panels$variable, "free", "free_x")
  figure +
    list(if (has_panels) facets) +
    ggplot2::coord_flip() +
    ggplot2::theme(
      axis.text.x = ggplot2::element_text(angle = 90, hjust = 1, vjust = 0.5),
      panel.grid.major.x = ggplot2::element_blank()
    )
}
