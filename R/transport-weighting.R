#' Weight the source to look like each target
#'
#' Without `boosted` this weights the outcomes (`ipsw`). With it, it weights what the corrected
#' predictor leaves of them and adds the predictor's mean (`doubly_robust`).
#' @param source Result of [read_boost_data()].
#' @param boosted `NULL`, or the result of [fit_source()] with the fit's `predictor` added.
#' @param settings A list of `propensity` and `within_subgroups`, as in [transport()].
#' @inheritParams average_over_targets
#' @inheritParams new_transport
#' @noRd
weight_to_targets <- function(source, boosted, settings, about, target, by, weights, alpha) {
  source$columns <- source_columns(source$features, source$groups)
  source$outcome <- as.matrix(source$outcome)
  source$weights <- source$weights %||% rep(1, nrow(source$outcome))
  source$units <- source$cluster %||% seq_along(source$weights)
  source$by <- lapply(evaluate_by(by, source$data, "source"), grouping_values)
  source$description <- c(
    describe_source(source$columns, source$weights),
    list(
      rows = length(source$weights),
      feature_count = length(source$features),
      group_count = length(source$groups)
    )
  )
  if (!is.null(boosted)) {
    moves <- boosted$problem$slopes * boosted$summary$mean_slope
    source$outcome <- boosted$problem$residuals -
      moves * basis_multiply(boosted$basis, boosted$summary$coefficients)
  }
  results <- map_targets(target, weights, function(one, weights) {
    weight_to_target(source, boosted, settings, read_target(one, weights), by)
  })
  new_transport(results, about, alpha)
}

#' @param grouping Result of [as_grouping()].
#' @noRd
grouping_values <- function(grouping) {
  grouping$values[grouping$codes]
}

#' @inheritParams weight_to_targets
#' @param target Result of [read_target()].
#' @inherit average_over_target return
#' @noRd
weight_to_target <- function(source, boosted, settings, target, by) {
  target$weights <- target$weights / max(target$weights)
  if (is.null(boosted)) {
    evaluated <- list(read_new_features(source$blueprint, target$data, "target"))
  } else {
    evaluated <- boosted$predictor$evaluate(target$data)
    target$predicted <- predict_rows(boosted$predictor, evaluated)
  }
  target$columns <- source_columns(evaluated[[1L]]$features, evaluated[[1L]]$groups)
  pooled <- pool_samples(source, target)
  groupings <- Map(
    function(in_target, in_source, name) {
      as_grouping(join_values(list(grouping_values(in_target), in_source)), name)
    },
    evaluate_by(by, target$data, "target"),
    source$by,
    names(source$by)
  )
  tables <- subgroup_tables(by, groupings, length(pooled$in_target))

  overall <- fit_propensity(pooled, seq_along(pooled$in_target), settings$propensity)
  members <- subgroup_members(tables)
  is_wanted <- vapply(members, function(rows) pooled$in_target[rows[1L]], NA)
  estimates <- lapply(members[is_wanted], function(rows) {
    is_own <- settings$within_subgroups &&
      length(rows) < length(pooled$in_target) &&
      sum(!pooled$in_target[rows]) > 1L
    model <- if (is_own) fit_propensity(pooled, rows, settings$propensity) else overall
    is_member <- replace(logical(length(pooled$in_target)), rows, TRUE)
    weighted_subgroup(source, boosted, target, model, is_member)
  })
  result <- do.call(Map, c(list(rbind), estimates))
  vectors <- c("source_rows", "source_df", "target_rows", "target_df", "lacking")
  result[vectors] <- lapply(result[vectors], drop)
  if (!is.null(boosted)) {
    result$unaudited <- unaudited_cells(list(boosted$summary), tables)[is_wanted]
  }
  c(
    result,
    lapply(subgroup_labels(tables), `[`, is_wanted),
    list(
      diagnostics = diagnose_weighting(source, target, overall$odds[!pooled$in_target])
    )
  )
}

#' One subgroup's estimate, and its variance from the influence of each row of both samples
#' @inheritParams weight_to_target
#' @param model Result of [fit_propensity()].
#' @param is_member Logical vector over the pooled rows, the target's first.
#' @noRd
weighted_subgroup <- function(source, boosted, target, model, is_member) {
  in_target <- seq_along(target$weights)
  shares <- source$weights * model$odds[-in_target] * is_member[-in_target]
  has_source <- sum(shares > 0) > 1L
  shares <- if (has_source) shares / sum(shares) else 0 * shares
  estimate <- drop(crossprod(shares, source$outcome))
  influence <- shares * sweep(source$outcome, 2L, estimate)

  # Estimating the propensity takes variance from the source and passes some to the target.
  passed <- model$influence(rbind(matrix(0, length(in_target), ncol(influence)), influence))
  influence <- influence + centered(passed[-in_target, , drop = FALSE], source$weights)
  target_influence <- centered(passed[in_target, , drop = FALSE], target$weights)
  inflation <- 1 / (1 - pmin(drop(rowsum(shares, source$units, reorder = FALSE)), 0.9))
  target_shares <- target$weights * is_member[in_target]
  target_shares <- target_shares / sum(target_shares)
  unseen_variance <- least_variance <- 0
  total_shares <- shares
  if (!is.null(boosted)) {
    deviations <- target$predicted$deviations
    average <- drop(crossprod(target_shares, deviations))
    estimate <- estimate + average + boosted$summary$center
    target_influence <- target_influence + target_shares * sweep(deviations, 2L, average)
    through <- correction_influence(boosted, target$predicted$sources[[1L]], target_shares, shares)
    influence <- influence + through$weights * source$outcome
    inflation <- pmax(matrix(inflation, length(inflation), ncol(influence)), boosted$inflations)
    unseen_variance <- through$unseen_variance
    total_shares <- shares + through$weights
    if (boosted$has_few_clusters) {
      predicted <- target$predicted$sources[[1L]]
      means <- basis_cross_product(predicted$basis, target_shares * predicted$slopes)
      least_variance <- drop(correction_variances(boosted$summary, t(means)))
    }
  }
  is_lacking <- !has_source && is.null(boosted)
  unknown <- if (is_lacking) NA else 0
  seen_variance <- colSums((inflation * rowsum(influence, source$units, reorder = FALSE))^2)
  sampling <- influence_variance(target, target_influence, which(is_member[in_target]))
  list(
    estimate = estimate + unknown,
    target_variance = sampling$variance,
    target_df = sampling$df,
    source_variance = unknown + pmax(unseen_variance + seen_variance, least_variance),
    source_rows = if (has_source) effective_rows(shares) else 0,
    source_df = variance_df(rowsum(total_shares, source$units, reorder = FALSE)),
    target_rows = effective_rows(target_shares),
    lacking = is_lacking
  )
}

#' The degrees of freedom of a weighted sum's variance, if every unit were equally noisy
#' @param weights Numeric vector with an entry for each unit.
#' @noRd
variance_df <- function(weights) {
  max(effective_rows(weights^2) - 1, 1, na.rm = TRUE)
}

#' Influence values once the sample's total weight is held fixed
#' @param influence Numeric matrix.
#' @param weights Numeric vector.
#' @noRd
centered <- function(influence, weights) {
  influence - tcrossprod(weights, colSums(influence) / sum(weights))
}

#' The weight that each source residual has through the correction
#'
#' The correction acts only on the imbalance in the basis that the propensity weights leave.
#' @inheritParams weight_to_targets
#' @param predicted The target's entry in the `sources` of [predict_rows()].
#' @param target_shares,shares Numeric vectors of normalised weights in the target and the source.
#' @noRd
correction_influence <- function(boosted, predicted, target_shares, shares) {
  problem <- boosted$problem
  target_slopes <- predicted$slopes / boosted$summary$mean_slope
  imbalance <- basis_cross_product(predicted$basis, target_shares * target_slopes) -
    basis_cross_product(boosted$basis, shares * problem$slopes)
  direction <- boosted$inverse %*% imbalance
  list(
    weights = problem$weights * drop(basis_multiply(boosted$basis, direction)),
    unseen_variance = problem$noise * sum(problem$penalties * direction^2)
  )
}

#' The variance of a sum of influence values over a target, and its degrees of freedom
#' @inheritParams weight_to_target
#' @param influence Numeric matrix whose columns sum to zero.
#' @param members Integer vector; the subgroup's rows.
#' @noRd
influence_variance <- function(target, influence, members) {
  if (!is.null(target$design)) {
    return(design_variance(target, influence * sum(target$weights) / target$weights))
  }
  rows <- nrow(influence)
  list(
    variance = colSums(influence^2) * rows / max(rows - 1, 1),
    df = max(effective_rows(target$weights[members]) - 1, 1)
  )
}

#' @inheritParams weight_to_target
#' @param odds Numeric vector; each source row's odds of being in the target.
#' @noRd
diagnose_weighting <- function(source, target, odds) {
  described <- source$description
  atom_means <- function(columns, weights) {
    atoms <- bind_basis(described$atoms, NULL, columns, length(weights))
    drop(basis_cross_product(atoms, weights / sum(weights)))
  }
  checks <- diagnose_overlap(
    list(described),
    list(atom_means(target$columns, target$weights)),
    length(target$weights),
    1 / sum(target$weights)
  )
  moved <- balance_table(described, atom_means(source$columns, source$weights * odds))
  checks$balance$after_weighting <- checks$balance$difference - moved$difference
  checks
}
