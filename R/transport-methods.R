#' Inspect transported estimates
#'
#' `summary()` says how far each target is from the source and how precise the estimates are.
#' `tidy()` gives a plain data frame, as subsetting or binding results does.
#'
#' @section Joint covariance:
#' Estimates are correlated where subgroups overlap, between classes, and through the source that
#' all targets share. `vcov()` counts all three, so use it to compare estimates. Different targets
#' are taken to be independent samples. Where a standard error comes from replicate weights, the
#' influence values give the correlations.
#'
#' A result keeps none of the source's rows for this. It has these limits:
#' * At most 2,000 estimates. With several targets, each has an equal part of that.
#' * The terms of `by` may together split a target into at most 100,000 cells, divided by the
#'   square of the number of classes if there are three or more.
#' * For `"ipsw"` and `"doubly_robust"`, at most 500 estimates. With more than 10,000 rows in the
#'   source and a target together, it is five million divided by those rows, and at least 25.
#' * For `"label_shift"`, at most 500 estimates.
#' * For `"mcboost"` and `"naive"`, the covariance between two classes is `NA` if there are more
#'   than six, or if the fit was saved in format 1.
#'
#' @param x,object A result of [transport()].
#' @param type `"estimates"` for intervals by subgroup, or `"balance"` for the 20 covariates that
#'   differ most between the source and the targets.
#' @param conf.int Should the table have intervals?
#' @param conf.level,level The intervals' level; by default, the result's own, which is the only
#'   one for quantiles.
#' @param parm Estimates, by position or by their names in `coef()`; by default, all.
#' @param anytime `TRUE`, or a planned number of source rows, for intervals that hold at every look
#'   as the source grows; see [rectify_ipd].
#' @param digits Significant digits to print.
#' @param ... Must be empty, except in `print()`, `tidy()`, `coef()` and `vcov()`.
#' @return
#' `weights()` gives each source row's weight under `"ipsw"` or `"doubly_robust"`: its sampling
#' weight times its odds of being in the whole target, scaled to add to 1. Rows that were left out
#' get 0. Several targets give a matrix with a column for each.
#'
#' `plot()` returns a ggplot. `glance()` returns the first of the four data frames in the list that
#' `summary()` returns:
#' * `targets`: for each target, both samples' rows and effective sample sizes, and `outside`, the
#'   largest excess of `in_target` over `in_source` in its overlap table.
#' * `precision`: for each estimate, the effective sample sizes, and the share of the variance that
#'   comes from the source. `assumed_share` is the share that allows for unknown levels and for
#'   values beyond the source's range. `source_ess` is about the number of rows that would be as
#'   informative if they were drawn from that subgroup of the target.
#' * `overlap`: for each variable, the share of each sample whose values are rare or absent in the
#'   source.
#' * `balance`: each covariate's weighted mean in both samples, and their `difference` in source
#'   standard deviations. The weighting methods add the difference that is left, `after_weighting`.
#'   Values are capped at six standard deviations, and missing ones count as the source's mean.
#'   For `"label_shift"`, this table and `overlap` describe the prediction.
#' @examples
#' set.seed(1)
#' source <- data.frame(age = rnorm(600, 45, 12), smoker = rbinom(600, 1, 0.3))
#' source$ill <- rbinom(600, 1, plogis((source$age - 55) / 10 + source$smoker))
#' target <- data.frame(age = rnorm(2000, 50, 12), smoker = rbinom(2000, 1, 0.5))
#'
#' result <- transport(ill ~ age + smoker, source, target, method = "ipsw", by = ~smoker)
#' summary(result)
#' glance(result)
#' confint(result, level = 0.9)
#' sum(weights(result) * source$ill)
#'
#' # The gap between smokers and others, and its standard error
#' contrast <- c(0, -1, 1)
#' c(sum(contrast * coef(result)), sqrt(contrast %*% vcov(result) %*% contrast))
#'
#' if (requireNamespace("ggplot2", quietly = TRUE)) plot(result)
#' @name transport-methods
NULL

#' @rdname transport-methods
#' @export
print.rectify_transport <- function(x, digits = 3L, ...) {
  check_digits(digits)
  details <- attr(x, "details")
  table <- tidy(x)
  if (!is.null(details)) {
    cat(sprintf(
      "%s, transported by %s, with %s%% intervals\n",
      details$quantity,
      details$method,
      format(100 * (1 - details$alpha))
    ))
    if (details$method == "naive") {
      cat("These intervals ignore the learner's bias.\n")
    }
    targets <- glance(x)
    cat(sprintf(
      "Source: %s rows, effective sample size %s\n\n",
      format_rows(targets$source_rows[1L]),
      paste(unique(format_rows(range(targets$source_ess))), collapse = " to ")
    ))
    if (nrow(targets) == 1L) table$target <- NULL
  }
  print(table, digits = digits, row.names = FALSE)
  if (!is.null(details) && may_be_census_cells(details)) {
    writeLines(c(
      "",
      "Most of the variance comes from treating the target's few rows as a sample. If they are",
      "the cells of a census, give their counts as `target_weights`, with `finite = TRUE`."
    ))
  }
  invisible(x)
}

#' Is the first target a few rows of categories, whose sampling error dominates the interval?
#' @inheritParams transport_estimates
#' @noRd
may_be_census_cells <- function(details) {
  checks <- details$diagnostics[[1L]]
  details$method != "label_shift" &&
    isTRUE(details$precision$source_share[1L] < 0.5) &&
    checks$target_rows < checks$source_rows &&
    !anyNA(checks$balance$level)
}

#' @rdname transport-methods
#' @export
# nolint start: object_name_linter. These are broom's names.
tidy.rectify_transport <- function(x, conf.int = TRUE, conf.level = NULL, ...) {
  if (isTRUE(conf.int) && is.null(conf.level) && ...length() == 0L) {
    return(new_frame(.subset(x, TRUE), nrow(x)))
  }
  tidy_estimates(x, conf.int, conf.level, ...)
}
# nolint end

#' @rdname transport-methods
#' @export
coef.rectify_transport <- coef_estimates

#' @rdname transport-methods
#' @export
confint.rectify_transport <- confint_estimates

#' @rdname transport-methods
#' @export
vcov.rectify_transport <- vcov_estimates

#' @rdname transport-methods
#' @export
weights.rectify_transport <- function(object, ...) {
  check_no_dots(...)
  transport_details(object)[["weights"]] %||%
    abort_rectify(
      "argument",
      "This result has no weights; use {.code method = \"ipsw\"} or {.val doubly_robust}."
    )
}

#' @rdname transport-methods
#' @export
glance.rectify_transport <- function(x, ...) {
  check_no_dots(...)
  details <- transport_details(x)
  field <- function(name) vapply(details$diagnostics, `[[`, 0, name, USE.NAMES = FALSE)
  overall <- details$precision[!duplicated(details$precision$target), ]
  data.frame(
    target = overall$target,
    method = details$method,
    source_rows = field("source_rows"),
    source_ess = overall$source_ess,
    target_rows = field("target_rows"),
    target_ess = overall$target_ess,
    outside = vapply(details$diagnostics, share_outside, 0, USE.NAMES = FALSE)
  )
}

#' @rdname transport-methods
#' @export
summary.rectify_transport <- function(object, ...) {
  check_no_dots(...)
  details <- transport_details(object)
  gather <- function(name) {
    new_frame(stack_fields(Map(
      function(checks, target) {
        c(
          list(target = rep(target, length(checks[[name]]$variable))),
          lapply(checks[[name]], unname)
        )
      },
      details$diagnostics,
      names(details$diagnostics)
    )))
  }
  structure(
    class = "rectify_transport_summary",
    list(
      targets = glance(object),
      precision = details$precision,
      overlap = gather("overlap"),
      balance = gather("balance")
    )
  )
}

#' @export
print.rectify_transport_summary <- function(x, digits = 3L, ...) {
  largest <- function(table, size) table[utils::head(order(-round(size, 8L)), 10L), ]
  outside <- x$overlap[x$overlap$flagged, names(x$overlap) != "flagged"]
  balance <- largest(x$balance, abs(x$balance$difference))
  balance$level[is.na(balance$level)] <- ""
  gaps <- intersect(c("difference", "after_weighting"), names(balance))
  balance[gaps] <- round(balance[gaps], 2L)
  tables <- list(
    "Samples" = x$targets,
    "Effective sample sizes, and shares of the variance" = x$precision,
    "Shares with values that are rare or absent in the source" = largest(
      outside,
      outside$in_target
    ),
    "Largest differences, in source standard deviations" = balance
  )
  for (title in names(Filter(nrow, tables))) {
    table <- tables[[title]]
    if (nrow(x$targets) == 1L) {
      table$target <- NULL
    }
    cat(if (title != "Samples") "\n", title, "\n", sep = "")
    print(table, digits = digits, row.names = FALSE)
  }
  invisible(x)
}

# Part of a result, or several together, are no longer described by the first one's details.
#' @export
`[.rectify_transport` <- function(x, ...) {
  tidy(x)[...]
}

#' @export
as.data.frame.rectify_transport <- function(x, ...) {
  as.data.frame(tidy(x), ...)
}

#' @export
rbind.rectify_transport <- function(...) {
  plain <- lapply(list(...), function(x) if (inherits(x, "rectify_transport")) tidy(x) else x)
  do.call(rbind, plain)
}

#' @param x A result of [transport()].
#' @noRd
transport_details <- function(x) {
  attr(x, "details") %||%
    abort_rectify("argument", "This result has lost its diagnostics; use the unchanged one.")
}

#' @rdname transport-methods
#' @export
plot.rectify_transport <- function(x, type = "estimates", ...) {
  check_no_dots(...)
  check_choice(type, "type", c("estimates", "balance"))
  if (type == "estimates") plot_transported(x) else plot_balance(summary(x)$balance)
}

#' Up to six targets are told apart by colour; more go down the axis, with subgroups across
#' @param x A result of [transport()].
#' @noRd
plot_transported <- function(x) {
  details <- transport_details(x)
  table <- tidy(x)
  targets <- length(details$diagnostics)
  many <- targets > if (all(table$variable == "overall")) 1L else length(plot_colours)
  panels <- if (many) subgroup_names(table$variable, table$level) else table$variable
  table$panel <- factor(panels, unique(panels))
  table$row <- top_down(if (many) table$target else paste(table$variable, table$level, sep = "\r"))
  table$class <- table[["class"]] %||% table[["quantile"]]
  table$series <- if (!many) table$target
  figure <- forest_plot(table, interval_title(details$quantity, 1 - details$alpha))
  classes <- if (!is.null(table$class)) ggplot2::vars(factor(.data$class, unique(!!table$class)))
  facets <- if (many) {
    ggplot2::facet_grid(classes, ggplot2::vars(.data$panel))
  } else {
    ggplot2::facet_grid(ggplot2::vars(.data$panel), classes, scales = "free_y", space = "free_y")
  }
  figure + facets + ggplot2::scale_y_discrete(labels = function(rows) sub("^[^\r]*\r", "", rows))
}

#' @param balance The balance table of [summary.rectify_transport()].
#' @noRd
plot_balance <- function(balance) {
  balance <- balance[order(-round(abs(balance$difference), 8L), na.last = NA), ]
  names <- subgroup_names(balance$variable, balance$level)
  shown <- names %in% utils::head(unique(names), 20L)
  stages <- c(difference = "before weighting", after_weighting = "after weighting")
  stages <- stages[names(stages) %in% names(balance)]
  points <- data.frame(
    row = top_down(rep(names[shown], length(stages))),
    target = rep(balance$target[shown], length(stages)),
    gap = unlist(balance[shown, names(stages)], use.names = FALSE),
    stage = factor(rep(stages, each = sum(shown)), stages)
  )
  new_plot(points, x = "gap", y = "row") +
    ggplot2::geom_vline(xintercept = 0, colour = "grey50") +
    ggplot2::geom_point(size = 2) +
    list(
      if (length(stages) > 1L) aesthetics(shape = "stage"),
      if (length(unique(points$target)) %in% 2:6) aesthetics(colour = "target")
    ) +
    ggplot2::scale_colour_manual(values = unname(plot_colours)) +
    ggplot2::scale_shape_manual(values = c(1L, 16L)) +
    ggplot2::labs(
      x = "Target minus source, in source standard deviations",
      y = NULL,
      shape = NULL,
      colour = NULL
    )
}
