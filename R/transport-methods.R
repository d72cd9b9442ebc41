#' Inspect transported estimates
#'
#' `summary()` says how far each target is from the source and what the estimates rest on. `tidy()`
#' gives a plain data frame, as subsetting or binding results does.
#'
#' @param x,object A result of [transport()].
#' @param type `"estimates"` for intervals by subgroup, or `"balance"` for the 20 covariates that
#'   differ most between the source and the targets.
#' @param digits Significant digits to print.
#' @param ... Must be empty, except in `print()` and `tidy()`, which ignore it.
#' @return
#' `plot()` returns a ggplot. `glance()` returns the first of the four data frames in the list that
#' `summary()` returns:
#' * `targets`: for each target, both samples' rows and effective sample sizes, and `outside`, the
#'   largest excess of `in_target` over `in_source` in its overlap table.
#' * `precision`: for each estimate, the effective sample sizes, and the share of the variance that
#'   comes from the source. `source_ess` is about the number of rows that would be as informative if
#'   they were drawn from that subgroup of the target.
#' * `overlap`: for each variable, the share of each sample whose values are rare or absent in the
#'   source.
#' * `balance`: each covariate's weighted mean in both samples, and their `difference` in source
#'   standard deviations. The weighting methods add the difference that is left, `after_weighting`.
#'   Values are capped at six standard deviations, and missing ones count as the source's mean.
#' @examples
#' set.seed(1)
#' source <- data.frame(age = rnorm(600, 45, 12), smoker = rbinom(600, 1, 0.3))
#' source$ill <- rbinom(600, 1, plogis((source$age - 55) / 10 + source$smoker))
#' target <- data.frame(age = rnorm(2000, 50, 12), smoker = rbinom(2000, 1, 0.5))
#'
#' result <- transport(ill ~ age + smoker, source, target, method = "ipsw", by = ~smoker)
#' summary(result)
#' glance(result)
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
  invisible(x)
}

#' @rdname transport-methods
#' @export
tidy.rectify_transport <- function(x, ...) {
  new_frame(.subset(x, TRUE), nrow(x))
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
    outside = unname(vapply(details$diagnostics, function(one) share_outside(one$overlap), 0))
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
    "What each estimate rests on" = x$precision,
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
