#' Ranks with confidence sets
#'
#' Ranks the contestants of a [versus()] term, or the groups of `by`, and gives the range of ranks
#' that each could hold. With probability `1 - alpha`, every true rank lies in its range at once.
#'
#' Every two levels are compared, by the stepdown method of Mogstad, Romano, Shaikh and Wilhelm
#' (2023). A level's best rank is one more than the number of levels significantly above it, and
#' its worst is found likewise. The result does not use or change R's random numbers.
#'
#' A level with no interval, such as a group with no label or a contestant who never lost, could
#' hold any rank, and the others' ranges allow for that. Several `by` variables or classes each get
#' a ranking, and the ranges hold for all of those at once.
#'
#' @param fit A result of [ipd()] with `versus()` or with `by` (and no `shrink`), or of
#'   [transport()] with `by`.
#' @param alpha A number; the ranges have joint level `1 - alpha`, whatever the fit's own.
#' @param x A result of `ranks()`.
#' @param digits A whole number of significant digits.
#' @param ... Unused.
#' @return A data frame of class `rectify_ranks`, from the highest estimate down, with `level`,
#'   `estimate`, `rank` (1 is the highest), and the best and worst ranks, `conf.low` and
#'   `conf.high`. Where there are several rankings, the first columns tell them apart. Strengths are
#'   centred on zero; in a logistic model, multiply them by `400 / log(10)` for Elo points.
#'   `tidy()` gives a plain data frame, and `plot()` a ggplot.
#' @seealso `vignette("leaderboard")`
#' @examples
#' strength <- c(ant = 0, bee = 0.1, cat = 1, dog = 1.2, elk = 2.5)
#' games <- data.frame(a = sample(names(strength), 3000, TRUE))
#' games$b <- sample(names(strength), 3000, TRUE)
#' margin <- strength[games$a] - strength[games$b] + rlogis(3000)
#' games$judge <- as.numeric(margin + 0.5 + rnorm(3000) > 0)
#' games$human <- replace(as.numeric(margin > 0), -(1:600), NA)
#' board <- ranks(ipd(human - judge ~ versus(a, b), games))
#' board
#' if (requireNamespace("ggplot2", quietly = TRUE)) plot(board)
#' @export
ranks <- function(fit, alpha = 0.05) {
  check_number(alpha, "alpha", 0, 1, open = TRUE)
  estimates <- ranked_estimates(if (!missing(fit)) fit)
  labels <- estimates$labels
  kept <- which((labels[["variable"]] %||% rep("", length(labels$level))) != "overall")
  check_limit(length(kept), most_coefficients, "levels to rank")
  apart <- lapply(labels[names(labels) != "level"], `[`, kept)
  apart <- Filter(function(x) length(unique(x)) > 1L, apart)
  ranking <- row_codes(apart) %||% integer(length(kept))
  sorted <- order(ranking, -estimates$estimate[kept])
  rows <- kept[sorted]
  rivals <- outer(ranking[sorted], ranking[sorted], `==`)
  above <- significantly_above(estimates, rows, rivals, alpha)
  estimate <- unname(estimates$estimate[rows])
  higher <- colSums(rivals & outer(estimate, estimate, `>`), na.rm = TRUE)
  board <- list(
    level = labels$level[rows],
    estimate = estimate,
    rank = replace(1L + as.integer(higher), is.na(estimate), NA),
    conf.low = 1L + as.integer(colSums(above)),
    conf.high = as.integer(rowSums(rivals) - rowSums(above))
  )
  board <- new_frame(c(lapply(apart, `[`, sorted), board, lapply(estimates$notes, `[`, rows)))
  structure(board, alpha = alpha, class = c("rectify_ranks", "data.frame"))
}

#' @param fit Anything.
#' @return A result of [new_estimates()] with a `level` among its labels.
#' @noRd
ranked_estimates <- function(fit) {
  is_regression <- inherits(fit, "rectify_ipd") && !inherits(fit, "rectify_ipd_by")
  if (is_regression && length(versus_terms(open_fit(fit)$covariates))) {
    return(strength_estimates(open_fit(fit)))
  }
  has_estimates <- inherits(fit, c("rectify_ipd", "rectify_transport"))
  estimates <- if (has_estimates) as_estimates(fit)
  labels <- estimates$labels
  is_overall <- all(labels[["variable"]] == "overall")
  if (is_overall && length(unique(labels[["target"]])) > 1L) {
    others <- labels[setdiff(names(labels), c("target", "variable", "level"))]
    estimates$labels <- c(list(level = labels$target), others)
  } else if (is_overall) {
    abort_rectify(
      "argument",
      c(
        "{.arg fit} has nothing to rank.",
        i = "Pass a result of {.fn ipd} with {.fn versus} in its formula, or one with {.arg by}."
      )
    )
  }
  if (isTRUE(fit[["shrink"]])) {
    abort_rectify(
      "unsupported",
      c(
        "Shrunk intervals hold only on average over the groups, so they give no range of ranks.",
        i = "Fit again with {.code shrink = FALSE}."
      )
    )
  }
  if (!is.null(estimates$labels[["quantile"]])) {
    abort_rectify("unsupported", "Transported quantiles have no joint intervals to rank them by.")
  }
  estimates
}

#' The strengths of a versus() term, centred on zero
#' @param fit A `rectify_ipd` fit.
#' @param may_rebase Flag; may it be fitted again with another baseline?
#' @noRd
strength_estimates <- function(fit, may_rebase = TRUE) {
  covariates <- fit$covariates
  term <- versus_terms(covariates)
  name <- names(unlist(covariates$terms[term]))
  if (length(name) > 1L || models[[fit$model]]$by_class) {
    abort_rectify(
      "argument",
      c(
        "This fit gives each contestant several strengths, so it has no one ranking.",
        i = "Fit one {.fn versus} term, in no interaction, to the rows that you want ranked."
      )
    )
  }
  levels <- covariates$variables[[name]]$levels
  terms <- covariates$names[covariates$assign == term]
  own <- match(terms, names(fit$coefficients))
  if (anyNA(own)) {
    abort_rectify("collinear", "The absorbed effects leave some contestants no strength to rank.")
  }
  centring <- (diag(length(levels)) - 1 / length(levels))[, -1L, drop = FALSE]
  covariance <- centring %*% fit$vcov[own, own, drop = FALSE] %*% t(centring)
  is_supported <- c(TRUE, !terms %in% names(fit$unsupported))
  # A baseline that never lost leaves no coefficient an interval, though the others can be compared.
  if (may_rebase && !any(is_supported[-1L]) && length(levels) > 2L) {
    covariates$variables[[name]]$levels <- levels[order(diag(covariance))]
    fit$covariates <- name_columns(covariates)
    fit$fingerprint <- NULL
    return(strength_estimates(refit_ipd(fit), may_rebase = FALSE))
  }
  new_estimates(
    drop(centring %*% fit$coefficients[own]),
    replace(sqrt(diag(covariance)), !is_supported, NA),
    df = pmin(strength_df(diag(covariance), fit$df[own]), max(fit$df)),
    covariance = covariance,
    alpha = fit$options$alpha,
    labels = list(level = levels),
    notes = if (fit$method == "naive") list(note = rep("invalid: naive", length(levels)))
  )
}

#' Each strength's own degrees of freedom, so that a seldom seen baseline widens no other range
#'
#' Satterthwaite's formula is solved for them, taking each as inverse to its strength's variance.
#' @param variances Numeric vector for all the strengths.
#' @param df Numeric vector for the difference of each from the first.
#' @noRd
strength_df <- function(variances, df) {
  ratios <- variances[-1L] / variances[1L]
  of_baseline <- df * (1 + ratios^3) / (1 + ratios)^2
  pmax(c(stats::median(of_baseline), of_baseline / ratios), c(min(df), df), na.rm = TRUE)
}

#' Which estimates lie above which, with at most `alpha` chance of any mistake
#'
#' A difference's margin joins those of its two estimates, so it keeps their skewness and bounds.
#' @inheritParams interval_ends
#' @param rows Integer vector of the estimates to compare.
#' @param rivals Logical matrix of the pairs among them to compare.
#' @return A logical matrix: is the row's estimate above the column's?
#' @noRd
significantly_above <- function(estimates, rows, rivals, alpha) {
  covariance <- estimates$covariance
  if (is.function(covariance)) {
    covariance <- covariance()
  }
  covariance <- covariance[rows, rows, drop = FALSE]
  covariance[!is.finite(covariance)] <- 0
  correlation <- covariance / pmax(tcrossprod(sqrt(diag(covariance))), .Machine$double.xmin)
  estimate <- estimates$estimate[rows]
  gaps <- outer(estimate, estimate, `-`)
  is_known <- is.finite(estimate + estimates$se[rows])
  open <- rivals & outer(is_known, is_known, `&`) & !diag(length(rows))
  above <- open & FALSE
  estimates$alternative <- "two-sided"
  while (any(open)) {
    tail <- comparison_tail(covariance, open, alpha)
    margins <- abs(interval_ends(estimates, 2 * tail)[rows, , drop = FALSE] - estimate)
    squares <- outer(margins[, 1L]^2, margins[, 2L]^2, `+`) -
      2 * correlation * outer(margins[, 1L], margins[, 2L])
    found <- which(open & gaps > sqrt(pmax(squares, 0)))
    if (!length(found)) {
      break
    }
    above[found] <- TRUE
    open[found] <- FALSE
  }
  above
}

#' The chance of a mistake to allow each one-sided comparison
#'
#' Bonferroni's bound serves where simulation would be too slow, or see too few mistakes.
#' @param covariance Numeric matrix.
#' @param open Logical matrix of the comparisons to make.
#' @inheritParams ranks
#' @noRd
comparison_tail <- function(covariance, open, alpha) {
  draws <- 20000L
  bound <- alpha / sum(open)
  if (nrow(open) > 200L || alpha * draws < 100) {
    return(bound)
  }
  input <- list(
    size = nrow(open),
    covariance = covariance,
    compared = as.integer(open),
    alpha = alpha,
    draws = draws
  )
  critical <- .Call(ffi_pairwise_critical, input, native_runtime())
  min(max(stats::pnorm(-critical), bound), alpha)
}

#' @rdname ranks
#' @export
print.rectify_ranks <- function(x, digits = 3L, ...) {
  table <- as_plain_frame(x, "x")
  ends <- match(c("conf.low", "conf.high"), names(table))
  if (anyNA(ends) || !nrow(table)) {
    print(table, digits = digits)
    return(invisible(x))
  }
  names(table)[ends] <- c("best rank", "worst rank")
  print_rounded(table, digits)
  closing <- paste0(
    "The best and worst ranks (`conf.low` and `conf.high`) are ",
    describe_ranges(x),
    ". Rank 1 is the highest."
  )
  writeLines(c("", strwrap(closing)))
  invisible(x)
}

#' @inheritParams ranks
#' @noRd
describe_ranges <- function(x) {
  level <- if (!is.null(attr(x, "alpha"))) paste0(format(100 * (1 - attr(x, "alpha"))), "% ")
  paste0(level, "simultaneous confidence intervals")
}

#' @rdname ranks
#' @export
tidy.rectify_ranks <- function(x, ...) {
  check_no_dots(...)
  as_plain_frame(x, "x")
}

#' @rdname ranks
#' @export
plot.rectify_ranks <- function(x, ...) {
  check_no_dots(...)
  check_has_columns(x, c("level", "rank", "conf.low", "conf.high"), "x")
  table <- as_plain_frame(x, "x")
  apart <- table[seq_len(match("level", names(table)) - 1L)]
  table$panel <- if (length(apart)) do.call(paste, c(unname(apart), sep = ", "))
  table$row <- top_down(seq_len(nrow(table)))
  table$estimate <- table$rank
  last <- max(table$conf.high, 1L)
  forest_plot(table, paste("Rank, with", describe_ranges(x))) +
    ggplot2::scale_x_continuous(breaks = unique(pmax(round(pretty(c(1, last), 8L)), 1))) +
    ggplot2::scale_y_discrete(labels = stats::setNames(table$level, table$row)) +
    list(if (length(apart)) ggplot2::facet_grid(panel ~ ., scales = "free_y", space = "free_y"))
}
