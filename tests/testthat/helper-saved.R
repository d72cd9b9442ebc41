# What a user sees of a result, as plain data that does not depend on wording or layout.

numbers_in_text <- function(lines) {
  lines <- gsub("(?<=\\d),(?=\\d{3})", "", lines, perl = TRUE)
  pattern <- "(?<![\\w.])-?\\d+(\\.\\d+)?(e[-+]\\d+)?"
  as.double(unlist(regmatches(lines, gregexpr(pattern, lines, perl = TRUE))))
}

printed_numbers <- function(x) {
  rlang::local_options(width = 200L, cli.width = 200L)
  structure(numbers_in_text(utils::capture.output(print(x))), class = "shown_numbers")
}

plotted_numbers <- function(plot) {
  ggplot2::ggplot_build(plot)
  tables <- c(list(plot$data), lapply(plot$layers, `[[`, "data"))
  numbers <- lapply(Filter(is.data.frame, tables), function(table) Filter(is.double, table))
  structure(unique(unlist(numbers, use.names = FALSE)), class = "shown_numbers")
}

plain_data <- function(x) {
  if (inherits(x, "shown_numbers")) {
    x
  } else if (is.list(x)) {
    lapply(as.list(x), plain_data)
  } else if (is.factor(x)) {
    as.character(x)
  } else {
    `attributes<-`(x, attributes(x)[intersect(c("names", "dim", "dimnames"), names(attributes(x)))])
  }
}

# The part of `now` that answers to `then`: a later version may show more numbers or columns.
matching_part <- function(now, then) {
  if (inherits(then, "shown_numbers")) {
    is_shown <- function(x) x %in% now || any(abs(now - x) <= 1e-8 * abs(x), na.rm = TRUE)
    structure(Filter(is_shown, unclass(then)), class = "shown_numbers")
  } else if (is.list(then) && !is.null(names(then))) {
    Map(matching_part, stats::setNames(as.list(now)[names(then)], names(then)), then)
  } else {
    now
  }
}

# `saved` holds the `fit` and the data that `use`, a call, may name.
try_saved <- function(use, saved) {
  plain_data(suppressMessages(suppressWarnings(eval(use, saved, environment()))))
}

# A fit with some calls on it and their results.
keep <- function(fit, uses, needs = NULL, ...) {
  saved <- list(fit = fit, uses = uses, needs = needs, ...)
  saved$results <- lapply(uses, try_saved, saved)
  saved
}

any_result <- alist(
  print = printed_numbers(fit),
  summary = printed_numbers(summary(fit)),
  tidy = tidy(fit),
  glance = glance(fit),
  plot = plotted_numbers(plot(fit))
)
