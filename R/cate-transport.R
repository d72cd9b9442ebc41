#' @rdname predict.rectify_multi_cate
#' @export
# nolint start: object_name_linter, object_length_linter. The generics are in other files.
transport.rectify_multi_cate <- function(
  fit,
  target,
  by = NULL,
  target_weights = NULL,
  alpha = 0.05,
  ...,
  estimand = "effect",
  finite = FALSE
) {
  check_no_dots(...)
  check_choice(estimand, "estimand", c("effect", "control", "treated", "ratio"))
  fit <- open_fit(fit)
  by <- rlang::enquo(by)
  weights <- rlang::enquo(target_weights)
  average <- function(part) {
    average_over_targets(cate_predictor(fit, part), target, by, weights, alpha, finite)
  }
  if (estimand != "ratio") {
    return(average(estimand))
  }
  parts <- with_progress("Transporting", {
    # Whatever is fragile in an arm's mean is so in the effect, which warns once for all three.
    arms <- suppressWarnings(
      lapply(c(control = "control", treated = "treated"), average),
      classes = "rectify_warning"
    )
    c(arms, list(effect = average("effect")))
  })
  ratio_of_arms(parts, paste("Ratio", describe_contrast(fit)))
}

#' @export
as_estimates.rectify_transport_ratio <- function(x) {
  estimates <- NextMethod()
  estimates$rule <- "log_t"
  estimates$covariance <- function() {
    parts <- transport_details(x)$parts
    covariances <- lapply(parts, stats::vcov)
    shared <- (covariances$treated + covariances$control - covariances$effect) / 2
    treated <- 1 / parts$control$estimate
    control <- -estimates$estimate * treated
    covariance <- covariances$treated *
      outer(treated, treated) +
      covariances$control * outer(control, control) +
      shared * (outer(treated, control) + outer(control, treated))
    `diag<-`(covariance, estimates$se^2)
  }
  estimates
}
# nolint end

#' @inheritParams read_cate_rows
#' @inheritParams unsupported_share
#' @return The `predictor` that [average_over_targets()] takes.
#' @noRd
cate_predictor <- function(fit, part) {
  outcome <- fit$blueprint$outcome
  if (part == "effect") {
    sources <- fit$sources
    about <- list(
      method = "multi_cate",
      quantity = paste("Average effect", describe_contrast(fit)),
      is_proportion = FALSE
    )
  } else {
    sources <- (fit$arm_sources %||% fit$sources)[part]
    if (is.null(sources[[1L]])) {
      abort_rectify("version", "This fit kept only the effect; fit it again for each arm's mean.")
    }
    about <- describe_outcome(outcome, "multi_cate")
    arm <- fit$treatment$classes[1L + (part == "treated")]
    about$quantity <- sprintf("%s under %s = %s", about$quantity, fit$treatment$name, arm)
  }
  evaluate <- function(data) {
    rows <- read_cate_rows(fit, data, "target")
    shares <- unsupported_share(log_odds_ratios(fit, rows), part)
    unseen_bias <- if (any(shares > 0)) fit$overlap$outcome_sd * shares
    lapply(unname(corrected_parts(fit, rows, Inf)[names(sources)]), function(predictions) {
      c(rows[c("features", "groups")], list(predictions = predictions, unseen_bias = unseen_bias))
    })
  }
  signs <- ifelse(part == "effect" & names(sources) == "control", -1, 1)
  inputs <- fit_inputs(fit)
  c(about, list(sources = unname(sources), signs = signs, inputs = inputs, evaluate = evaluate))
}

#' The treated arm's mean over the control arm's, by the delta method
#'
#' The variance of the effect gives the covariance of the two means.
#' @param parts A list of results of [transport()]: `control`, `treated` and `effect`.
#' @param quantity String for the print-out.
#' @return A result of [transport()], which is `NA` where a mean is not positive.
#' @noRd
ratio_of_arms <- function(parts, quantity) {
  means <- lapply(parts, function(part) replace(part$estimate, which(part$estimate <= 0), NA))
  errors <- lapply(parts, `[[`, "std.error")
  most <- errors$treated * errors$control
  shared <- pmin(pmax((errors$treated^2 + errors$control^2 - errors$effect^2) / 2, -most), most)
  ratio <- means$treated / means$control
  variance <- errors$treated^2 - 2 * ratio * shared + (ratio * errors$control)^2
  if (anyNA(ratio)) {
    warn_rectify(
      "ratio",
      "A ratio needs both means above 0, so {sum(is.na(ratio))} {?is/are} left as {.code NA}."
    )
  }
  details <- transport_details(parts$effect)
  details[c("quantity", "estimate", "joint", "parts")] <- list(quantity, ratio, NULL, parts)
  details$se <- details$interval_se <- sqrt(pmax(variance, 0)) / means$control
  structure(
    estimates_table(replace(transport_estimates(details), "rule", "log_t")),
    class = c("rectify_transport_ratio", class(parts$effect)),
    details = details
  )
}
