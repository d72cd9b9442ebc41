# nolint start: object_name_linter.

#' @exportS3Method emmeans::recover_data
recover_data.rectify_ipd <- function(object, data = NULL, ...) {
  weights <- if (is.null(data)) stats::weights(object)[is_reference_row(object)]
  # emmeans reads a transformation of the outcome from the call's first argument.
  recovered <- emmeans::recover_data(
    call("ipd", formula = outcome_formula(object)),
    structure(object$study$terms, predvars = attr(with_fixed_basis(object)$terms, "variables")),
    na.action = NULL,
    data = data %||% reference_data(object),
    ...
  )
  if (length(weights) == NROW(recovered)) {
    recovered[["(weights)"]] <- weights
  }
  recovered
}

#' @exportS3Method emmeans::emm_basis
emm_basis.rectify_ipd <- function(object, trms, xlev, grid, mode = "prob", ...) {
  check_choice(mode, "mode", c("prob", "latent"))
  basis <- list(
    X = stats::model.matrix(object, grid),
    bhat = unname(object$coefficients),
    V = emmeans::.my.vcov(object, ...),
    nbasis = matrix(NA),
    dffun = function(k, dfargs) min(dfargs$df[k != 0], max(dfargs$df)),
    dfargs = list(df = object$df),
    misc = list(sigma = NA)
  )
  if (object$model %in% c("logistic", "poisson")) {
    family <- if (object$model == "logistic") stats::binomial() else stats::poisson()
    basis$misc <- emmeans::.std.link.labels(family, basis$misc)
  }
  if (object$method == "naive") {
    basis$misc$initMesg <- describe_gain(object)
  }
  has_classes <- object$model == "multinomial" || object$model == "mean" && length(object$se) > 1L
  if (has_classes) basis_by_class(basis, object, grid, mode) else basis
}
# nolint end

#' Repeat the grid for each class, which emmeans takes as one more factor
#' @param basis List for `emmeans::emm_basis()`, with one row of `X` for each row of `grid`.
#' @param fit A `rectify_ipd` fit of a multinomial model or of class shares.
#' @param grid Data frame.
#' @param mode String: `"prob"` or `"latent"`.
#' @noRd
basis_by_class <- function(basis, fit, grid, mode) {
  classes <- fit$outcome$shown
  count <- length(classes)
  basis$misc$ylevs <- rlang::set_names(list(classes), fit$outcome$name)
  if (fit$model == "mean") {
    basis$X <- kronecker(diag(count), basis$X)
    return(basis)
  }
  if (mode == "latent") {
    basis$X <- kronecker((diag(count) - 1 / count)[, -1L, drop = FALSE], basis$X)
    return(basis)
  }
  # The delta method: d p_k / d theta_j = p_k (1{k = j} - p_j) x.
  shares <- stats::predict(fit, grid, type = "response")
  jacobian <- do.call(
    rbind,
    lapply(seq_len(count), function(k) {
      do.call(cbind, lapply(2:count, function(j) shares[, k] * ((k == j) - shares[, j]) * basis$X))
    })
  )
  basis$bhat <- as.vector(shares)
  basis$V <- jacobian %*% tcrossprod(basis$V, jacobian)
  basis$X <- diag(length(shares))
  basis$dfargs$df <- rep(min(fit$df), length(shares))
  basis$misc$estName <- "prob"
  basis
}
