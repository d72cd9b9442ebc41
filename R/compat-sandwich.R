# A row's influence is bread %*% score / n for any bread, so one is free to choose. Taking n times
# the covariance makes the outer product of the scores (vcovOPG) right as well as the sandwich.
# nolint start: object_name_linter.

#' @exportS3Method sandwich::estfun rectify_ipd
estfun.rectify_ipd <- function(x, ...) {
  influence <- row_influence(x)
  covariance <- crossprod(influence)
  scale <- tcrossprod(sqrt(diag(covariance)))
  # Class shares add to one, so their covariance has only a generalised inverse.
  spectrum <- eigen(covariance / scale, symmetric = TRUE)
  kept <- seq_len(ncol(influence) - (x$model == "mean" && ncol(influence) > 1L))
  vectors <- spectrum$vectors[, kept, drop = FALSE]
  inverse <- vectors %*% (t(vectors) / spectrum$values[kept]) / scale
  `colnames<-`(influence %*% inverse, colnames(influence))
}

#' @exportS3Method sandwich::bread
bread.rectify_ipd <- function(x, ...) {
  influence <- row_influence(x)
  nrow(influence) * crossprod(influence)
}

#' @exportS3Method sandwich::vcovHC
vcovHC.rectify_ipd <- function(x, type = "HC3", ...) {
  check_no_dots(...)
  if (
    !check_choice(type, "type", c("const", "HC", paste0("HC", c(0:5, "4m")))) %in% c("HC", "HC0")
  ) {
    abort_rectify(
      "unsupported",
      c(
        "An {.fn ipd} fit has no {.val {type}} variance.",
        i = "{.fn vcov} is robust and allows for leverage; {.val HC0} leaves that correction out."
      )
    )
  }
  sandwich::sandwich(x)
}
# nolint end

#' Each row's influence on the estimate, centred within its sample, in the order of `augment()`
#' @param fit A `rectify_ipd` fit.
#' @noRd
row_influence <- function(fit) {
  obstacles <- c(
    `a survey design` = !is.null(fit$study$survey),
    clusters = fit$clusters > 0L,
    strata = fit$strata > 0L,
    partitions = is_partitions(fit$study$unlabeled) && fit$N > 0,
    `a quantile` = fit$model == "quantile",
    `a bootstrap` = fit$method == "postpi_boot"
  )
  rows <- if (!any(obstacles)) refit_ipd(fit, by_row = TRUE)$rows
  obstacles["a class that never varies"] <- !is.null(rows) && min(diag(rows$covariance)) <= 0
  if (any(obstacles)) {
    abort_rectify(
      "unsupported",
      c(
        "A sandwich of independent rows is not the variance with {names(which(obstacles))[1]}.",
        i = "Use {.fn vcov}, which is robust already."
      )
    )
  }
  is_labeled <- is_labeled_row(fit)
  influence <- matrix(0, length(is_labeled), length(fit$se), dimnames = list(NULL, names(fit$se)))
  influence[is_labeled, ] <- rows$labeled
  influence[!is_labeled, ] <- rows$unlabeled
  influence
}
