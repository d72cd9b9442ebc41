false_alarm_rate <- 0.001

#' @param result Result of [solve_ipd()].
#' @inheritParams solve_ipd
#' @noRd
warn_about_assumptions <- function(result, problem, options) {
  warn_if_samples_differ(result, problem)
  warn_if_labelling_is_uneven(result, problem)
  warn_about_classes(problem)
  warn_if_postpi_is_biased(result, problem, options)
}

#' Labeled rows that differ in a covariate or a prediction
#' @inheritParams warn_about_assumptions
#' @noRd
warn_if_samples_differ <- function(result, problem) {
  gaps <- abs(result$imbalance)
  if (length(gaps) && max(gaps) > 3) {
    df <- min(result$labeled_units, result$effective_rows) - 1
    limit <- stats::qt(false_alarm_rate / (2 * length(gaps)), max(df, 1), lower.tail = FALSE)
    differing <- first_few(unique(comparable_names(problem)[order(-gaps)][seq_len(sum(
      gaps > limit
    ))]))
    if (length(differing)) {
      warn_rectify(
        "imbalance",
        c(
          "The labeled rows differ from the unlabeled rows in {.var {differing}}.",
          i = "The intervals hold only if rows were labeled at random.",
          i = "If they were labeled with known probabilities, pass those as {.arg label_prob}."
        )
      )
    }
  }
}

#' Shares of labeled rows that are not what the design says
#' @inheritParams warn_about_assumptions
#' @noRd
warn_if_labelling_is_uneven <- function(result, problem) {
  uneven <- first_few(problem$groups$unevenly_labeled)
  if (length(uneven) && is.null(problem$native$label_probability)) {
    warn_rectify(
      "imbalance",
      c(
        "The share of rows that are labeled differs between strata, most of all in \\
         {.val {uneven}}.",
        i = "If rows were labeled stratum by stratum, pass each one's share as {.arg label_prob}."
      )
    )
  }
  ratio <- result$masses[1L]
  if (abs(result$masses[2L]) > 5 && abs(log(ratio)) > 0.4) {
    warn_rectify(
      "label_prob",
      c(
        "{.arg label_prob} implies {signif(ratio, 2)} times as many unlabeled rows as there are.",
        i = "The intervals hold only if it is each row's chance of being labeled, every \\
             unlabeled row is given, and any weights are on one scale."
      )
    )
  }
}

#' Classes that may not be the ones that were meant
#' @inheritParams warn_about_assumptions
#' @noRd
warn_about_classes <- function(problem) {
  blank <- problem$outcome$classes[
    toupper(problem$outcome$classes) %in% c("NA", "N/A", "#N/A", "NAN", "NULL", ".")
  ]
  if (length(blank)) {
    warn_rectify(
      "class",
      c(
        "The text {.val {blank}} was taken for a class of {.var {problem$outcome$name}}.",
        i = "If it marks rows that have no label, set them to NA."
      )
    )
  }
  absent <- first_few(problem$outcome$unlabeled_classes)
  if (length(absent)) {
    warn_rectify(
      "class",
      "No labeled row has {.var {problem$outcome$name}} equal to {.val {absent}}, so the model \\
       leaves that out. Its baseline is {.val {problem$outcome$shown[1]}}."
    )
  }
}

#' An outcome that depends on the covariates even given its prediction
#' @inheritParams warn_about_assumptions
#' @noRd
warn_if_postpi_is_biased <- function(result, problem, options) {
  test <- result$dependence
  if (test[2L] > 0 && stats::pchisq(test[1L], test[2L], lower.tail = FALSE) < 0.01) {
    warn_rectify(
      "dependence",
      c(
        "{.var {problem$outcome$name}} depends on the covariates even given the prediction.",
        i = "Method {.val {options$method}} is then biased. The default method is not."
      )
    )
  }
}

#' The name behind each column on which the samples are compared
#' @inheritParams solve_ipd
#' @noRd
comparable_names <- function(problem) {
  names <- vapply(problem$predictions, `[[`, "", "name")
  parts <- problem$native$labeled$parts
  by_role <- lapply(c("direct", "scores", "classes"), function(role) {
    rep(names, lengths(lapply(parts, `[[`, role)))
  })
  c(problem$covariates$names, unlist(by_role))
}

#' The strata whose share of labeled rows is not chance, by a binomial test that allows for clusters
#' @param labeled,sizes Numeric vectors: the labeled rows, and all rows, of each piece of the data.
#' @param stratum Integer vector; each piece's stratum.
#' @param cluster Numeric vector of each piece's cluster, or `NULL`.
#' @return Their numbers, the most extreme first.
#' @noRd
unevenly_labeled <- function(labeled, sizes, stratum, cluster) {
  share <- sum(labeled) / sum(sizes)
  effect <- 1
  if (!is.null(cluster)) {
    excess <- rowsum(labeled - share * sizes, cluster, reorder = FALSE)
    effect <- max(1, sum(excess^2) / (sum(sizes) * share * (1 - share)))
  }
  counts <- rowsum(cbind(labeled, sizes - labeled), stratum) / effect
  chance <- pmin(
    stats::pbeta(share, counts[, 1L], counts[, 2L] + 1),
    stats::pbeta(share, counts[, 1L] + 1, counts[, 2L], lower.tail = FALSE)
  )
  order(chance)[seq_len(sum(chance < false_alarm_rate / (2 * nrow(counts))))]
}
