#' @param x Any object.
#' @noRd
is_survey_design <- function(x) {
  inherits(x, c("survey.design", "svyrep.design"))
}

#' @param design A design from the survey package.
#' @noRd
survey_variables <- function(design) {
  need_package("survey", "to use a survey design")
  if (!is.data.frame(design$variables)) {
    abort_rectify(
      "survey",
      c(
        "A design of class {.cls {class(design)[1]}} does not hold its variables in memory.",
        i = "Pass the first phase as the design, and the second phase's probabilities as \\
             {.arg label_prob}."
      )
    )
  }
  as_plain_frame(design$variables)
}

#' The columns that describe a design, which a `.` leaves out
#' @inheritParams survey_variables
#' @noRd
survey_column_names <- function(design) {
  if (inherits(design, "svyrep.design")) {
    abort_rectify("formula", "With replicate weights, name the covariates instead of {.code .}.")
  }
  unlist(lapply(list(design$cluster, design$strata, design$allprob, design$fpc$popsize), colnames))
}

#' A design's weights and first-stage clusters, which steer the estimate and the tuning
#' @param columns Named list of results of [column_argument()].
#' @inheritParams survey_variables
#' @param unlabeled_data Any object.
#' @noRd
add_survey_columns <- function(columns, design, unlabeled_data) {
  clashing <- c(
    intersect(names(columns), c("weights", "cluster", "strata")),
    if (!is.null(unlabeled_data)) "unlabeled_data"
  )
  if (length(clashing)) {
    abort_rectify("survey", "A survey design describes every row, so leave out {.arg {clashing}}.")
  }
  as_column <- function(values, name) list(expr = values, env = emptyenv(), name = name)
  weights <- if (inherits(design, "svyrep.design")) {
    stats::weights(design, type = "sampling")
  } else {
    stats::weights(design)
  }
  columns$weights <- as_column(as.double(unlist(weights)), "the design's weights")
  units <- design[["cluster"]][[1L]]
  if (anyDuplicated(units)) {
    columns$cluster <- as_column(
      local_groups(units, design$strata[[1L]])$codes,
      "the design's clusters"
    )
  }
  columns
}

#' The estimate under a survey design, with the survey package's own variance
#'
#' That variance is enlarged by as much as the small-sample correction enlarges ours.
#' @inheritParams solve_ipd
#' @inheritParams survey_variables
#' @noRd
solve_ipd_on_survey <- function(problem, options, design) {
  result <- solve_ipd(problem, options, by_row = TRUE)
  replicates <- if (inherits(design, "svyrep.design")) stats::weights(design, type = "analysis")
  is_quantile <- problem$outcome$model == "quantile"
  # A jackknife of a quantile is not consistent, and a negative weight can leave a fit no root.
  covariance <- if (is.null(replicates) || is_quantile || min(replicates) < 0) {
    linearised_covariance(result$rows, problem, design)
  } else {
    replicate_covariance(result$coefficients, as.matrix(replicates), problem, options, design)
  }
  uncorrected <- diag(result$rows$covariance)
  effect <- ifelse(uncorrected > 0, diag(covariance) / uncorrected, 1)
  if (is_quantile) {
    result <- solve_ipd(problem, options, by_row = TRUE, variance_ratio = effect)
  } else {
    enlargement <- ifelse(uncorrected > 0, sqrt(diag(result$covariance) / uncorrected), 1)
    # A jackknife has allowed for leverage and tuning already.
    if (!is.null(replicates) && startsWith(design$type, "JK")) {
      enlargement[effect > 0] <- 1
    }
    result$covariance <- covariance * tcrossprod(enlargement)
  }
  result$labels_alone <- survey_labels_alone(result, problem, options, design)
  if (options$small_sample) {
    result$df <- pmin(result$df, max(survey::degf(design), 1))
  }
  result
}

#' @param result Result of [solve_ipd()], with the design's covariance.
#' @inheritParams solve_ipd_on_survey
#' @noRd
survey_labels_alone <- function(result, problem, options, design) {
  if (options$method == "classical") {
    return(result$covariance)
  }
  options[c("method", "lambda", "coord")] <- list("classical", NULL, NULL)
  solve_ipd_on_survey(problem, options, design)$covariance
}

#' @param rows The `rows` of a result of [solve_ipd()].
#' @inheritParams solve_ipd_on_survey
#' @noRd
linearised_covariance <- function(rows, problem, design) {
  weights <- native_weights(problem$native$labeled)
  influence <- matrix(0, length(weights), ncol(rows$labeled))
  influence[row_numbers(problem$labeled), ] <- rows$labeled
  if (nrow(rows$unlabeled)) {
    influence[problem$unlabeled, ] <- rows$unlabeled
  }
  total <- with_survey_errors(survey::svytotal(influence / ifelse(weights > 0, weights, 1), design))
  unname(as.matrix(stats::vcov(total)))
}

#' @param expr A call into the survey package.
#' @noRd
with_survey_errors <- function(expr) {
  tryCatch(expr, error = function(error) {
    abort_rectify("survey", "The survey package can't find this design's variance.", parent = error)
  })
}

#' @param frame Result of [native_frame()].
#' @noRd
weight_position <- function(frame) {
  cumsum(frame$roles)[["weight"]]
}

#' @inheritParams weight_position
#' @noRd
native_weights <- function(frame) {
  frame$columns[[weight_position(frame)]][[1L]][[1L]]
}

#' Fit again, tuning and all, under each set of replicate weights
#' @param estimate Numeric vector.
#' @param replicates Numeric matrix with a column for each replicate.
#' @inheritParams solve_ipd_on_survey
#' @noRd
replicate_covariance <- function(estimate, replicates, problem, options, design) {
  options$small_sample <- FALSE
  estimates <- vapply(
    seq_len(ncol(replicates)),
    function(r) {
      column <- number_columns(as.double(replicates[, r]))
      for (sample in c("labeled", "unlabeled")) {
        problem$native[[sample]]$columns[weight_position(problem$native[[sample]])] <- column
      }
      tryCatch(solve_ipd(problem, options)$coefficients, rectify_error = function(error) {
        abort_rectify("survey", "There is no estimate under replicate weight {r}.", parent = error)
      })
    },
    estimate
  )
  estimates <- matrix(estimates, ncol = length(estimate), byrow = TRUE)
  covariance <- survey::svrVar(
    estimates,
    design$scale,
    design$rscales,
    mse = design$mse,
    coef = estimate
  )
  matrix(covariance, length(estimate))
}
