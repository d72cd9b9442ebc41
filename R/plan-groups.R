# Plans from a fit with `by`. Under random labelling a group gets its share of the labels, so its
# moments are those of one of its rows over that share.

#' What a pilot with `by` says about some of its groups
#' @param fit A `rectify_ipd_by` fit.
#' @inheritParams read_pilot
#' @return As [read_pilot()].
#' @noRd
read_grouped_pilot <- function(fit, term, finite) {
  check_groups_can_be_planned(fit)
  positions <- planned_groups(fit, term)
  overall <- read_pilot(without_groups(fit), NULL, finite)
  fit <- with_own_rows(fit)
  own <- group_moments(fit, overall)
  alone <- group_moments(fit, overall, method = "classical")
  groups <- fit$by_group
  labels <- fit$n * groups$rows / groups$rows[1L]
  # A group with no label borrows the overall estimate.
  estimate <- unname(fit$coefficients)
  estimate <- ifelse(is.na(estimate), estimate[seq_len(estimates_per_group(fit))], estimate)
  terms <- list(
    term = names(fit$coefficients),
    estimate = estimate,
    sampling = alone$sampling,
    alone = alone$labelling,
    residual = own$labelling * chosen_labels_factor(fit, overall),
    cross = 0,
    predicted = 0,
    df = labels * min(stats::median(fit$df / groups$labeled, na.rm = TRUE), 2),
    skewness = replace(fit$skewness * sqrt(groups$labeled / labels), groups$labeled == 0, 0),
    error = stats::median(overall$terms$error) * sqrt(fit$n / own$df),
    outcome_correction = 0,
    residual_correction = 0,
    event_rate = if (fit$is_proportion) alone$labelling * (labels / fit$n)^2 else Inf
  )
  terms <- new_frame(lapply(terms, function(x) rep_len(unname(x), length(estimate))[positions]))
  replace(
    overall,
    c("terms", "weight", "uses_predictions", "spent"),
    list(terms, list(least = 0, most = Inf), fit$method != "classical", 0)
  )
}

#' The estimates that were named, or all but the overall one
#' @inheritParams read_grouped_pilot
#' @noRd
planned_groups <- function(fit, term) {
  outputs <- estimates_per_group(fit)
  positions <- seq_along(fit$coefficients)
  if (!is.null(term)) {
    return(planned_positions(fit, term))
  }
  positions[positions > outputs & (outputs != 2L | positions %% 2L == 0L)]
}

#' Refuse the fits with `by` whose widths a plan can't foretell
#' @inheritParams read_grouped_pilot
#' @noRd
check_groups_can_be_planned <- function(fit) {
  advice <- if (fit$shrink) {
    "Plan with {.code shrink = FALSE}. Shrinking then narrows the intervals, on average."
  } else if (fit$method == "ppi" || !is.null(fit$options$lambda)) {
    "Fit the pilot with the default method, and leave out {.arg lambda}."
  }
  if (!is.null(advice)) {
    abort_rectify("pilot", c("The widths of these groups' intervals can't be planned.", i = advice))
  }
}

#' The same fit for all rows together
#' @inheritParams read_grouped_pilot
#' @noRd
without_groups <- function(fit) {
  fit <- with_own_rows(fit)
  options <- fit$options[setdiff(names(fit$options), c("by_group", "shrink"))]
  spec <- fit$spec
  spec$by <- NULL
  quietly(fit_ipd(spec, options, earlier = fit))
}

#' Each group's residual moment, drawn towards the pooled one as far as its labels are few
#'
#' What clusters add to it falls with more labels only as far as they are labeled whole.
#' @inheritParams read_grouped_pilot
#' @param overall Result of [read_pilot()] for all rows together.
#' @param method String.
#' @return A list of vectors: the moments for the `sampling` and the `labelling`, and their `df`.
#' @noRd
group_moments <- function(fit, overall, method = fit$method) {
  options <- replace(fit$options, "method", method)
  read <- function(spec) {
    problem <- quietly(ipd_problem(spec, options, fit))
    groups <- with_progress("Fitting", quietly(solve_by(spec, options, problem, 0L)))$estimates
    has_label <- groups$labeled > 0
    list(
      moment = groups$noise * ifelse(has_label, groups$labeled_share, 1) * groups$rows[1L],
      df = pmax(groups$noise_df, min(groups$noise_df[has_label]))
    )
  }
  spec <- fit$spec
  total <- read(spec)
  if (fit$clusters == 0L) {
    return(list(sampling = total$moment, labelling = total$moment, df = total$df))
  }
  spec$columns$cluster <- NULL
  by_row <- read(spec)$moment
  whole <- sum(overall$effects$alone - 1) / sum(overall$effects$sampling - 1)
  whole <- if (is.finite(whole)) min(max(whole, 0), 1) else 1
  rate <- pmax(fit$by_group$labeled, 1) / fit$by_group$rows
  added <- pmax(total$moment - by_row, 0) / (whole + (1 - whole) * rate)
  list(sampling = by_row + added, labelling = by_row + whole * added, df = total$df)
}

#' Undoes the stress that a variance under `label_prob` puts on the rows with low chances
#' @inheritParams group_moments
#' @noRd
chosen_labels_factor <- function(fit, overall) {
  mass <- overall$labeled$mass
  squares <- rowSums(overall$labeled$residual^2)
  if (is.null(fit$spec$columns$label_prob) || !any(squares > 0)) {
    return(1)
  }
  stats::weighted.mean(squares, mass) / stats::weighted.mean(squares, mass^2)
}

#' What `ipd_choose()` needs of a fit with `by`
#' @inheritParams read_grouped_pilot
#' @return A list of its `by`, and the `shares` of all rows in the planned groups, by name.
#' @noRd
planned_shares <- function(fit, term) {
  groups <- fit$by_group[planned_groups(fit, term), ]
  names <- estimate_names(groups[c("variable", "level")])
  list(by = fit$spec$by, shares = stats::setNames(groups$share, names), is_all = is.null(term))
}

#' @param groups Result of [planned_shares()].
#' @inheritParams evaluate
#' @return A list of results of [as_grouping()].
#' @noRd
read_groupings <- function(groups, data, arg) {
  lapply(groups$by$variables, function(x) as_grouping(evaluate_any(x, data, arg), x$name))
}

#' The root sum of squares of each row's weights in the planned groups' means
#' @inheritParams read_groupings
#' @return A positive numeric vector, of ones without `groups`.
#' @noRd
group_leverage <- function(groups, data, arg) {
  if (is.null(groups)) {
    return(rep(1, nrow(data)))
  }
  tables <- subgroup_tables(groups$by, read_groupings(groups, data, arg), nrow(data))
  squares <- lapply(names(tables), function(name) {
    table <- tables[[name]]
    labels <- estimate_names(subgroup_labels(tables[name]))
    shares <- groups$shares[match(class_key(labels), class_key(names(groups$shares)))]
    if (groups$is_all && name != "overall") {
      shares <- ifelse(is.na(shares), tabulate(table$codes, table$count) / nrow(data), shares)
    }
    replace(shares^-2, is.na(shares), 0)[table$codes]
  })
  unname(sqrt(Reduce(`+`, squares) + 1e-12))
}

#' The finest groups of `by`, if their shares of labeled rows differ by more than chance
#' @inheritParams read_groupings
#' @param rows Integer vector of the rows of `data` that were fitted.
#' @param is_labeled Logical vector, for those rows.
#' @return An integer vector for those rows, or `NULL`.
#' @noRd
labelling_cells <- function(groups, data, rows, is_labeled) {
  if (is.null(groups)) {
    return(NULL)
  }
  groupings <- read_groupings(groups, data, "data")
  is_uneven <- function(grouping) {
    codes <- grouping$codes[rows]
    length(unevenly_labeled(as.double(is_labeled), rep(1, length(rows)), codes, NULL)) > 0L
  }
  uneven <- Filter(is_uneven, groupings)
  if (length(uneven)) cross_groupings(uneven, nrow(data))$codes[rows]
}
