#' Number the rows' units and strata
#' @param sample Result of [boot_sample()].
#' @return `sample`, with each row's `unit` and `stratum`, the number of `clusters`, and the
#'   `stratum_names`.
#' @noRd
with_units <- function(sample) {
  count <- length(sample$is_labeled)
  sample[c("unit", "stratum", "clusters")] <- list(seq_len(count), rep(1L, count), 0L)
  local <- sample$groups
  if (is.null(local)) {
    return(sample)
  }
  groups <- describe_groups(list(groups_in_use(local, sample$unit)), sample$design$columns)
  group <- match(group_keys(groups, local), groups$keys)[local$codes]
  sample$stratum_names <- groups$stratum_names
  if (length(groups$stratum_names)) {
    sample$stratum <- if (groups$clusters > 0L) groups$cluster_strata[group] + 1L else group
  }
  # Clusters of one row are independent rows.
  if (groups$clusters > 0L && groups$clusters < count) {
    sample[c("unit", "clusters")] <- list(group, groups$clusters)
  }
  sample
}

#' What is resampled: clusters or rows, within cells
#'
#' The cells are the strata. Where rows were labeled in fixed numbers, each stratum's labeled and
#' unlabeled rows are cells apart, so that every resample has those numbers.
#' @param sample Result of [with_stratum_shares()].
#' @param finite Flag.
#' @return A list of `rows`, in order of cell and unit, with a cell's labeled units first; each
#'   unit's `first` position there, its `size` and whether it `is_labeled`; the number of units in
#'   each of the `cells`, and of `labeled` ones; the labeled units' `chances` of a label, and
#'   whether their number in a cell `is_fixed`; `df`; and words for the `design`.
#' @noRd
resampling_units <- function(sample, finite) {
  unit <- sample$unit
  cell <- sample$stratum
  strata <- length(sample$stratum_names)
  is_plain <- strata == 0L && is.null(sample$label_prob)
  is_fixed <- sample$clusters == 0L && (is_plain || sample$has_shares)
  if (is_fixed) {
    cell <- 2L * cell - sample$is_labeled
  }
  has_label <- (tabulate(unit[sample$is_labeled], max(unit)) > 0L)[unit]
  rows <- order(cell, !has_label, unit)
  first <- which(!duplicated(unit[rows]))
  cells <- tabulate(cell[rows[first]])
  is_labeled <- has_label[rows[first]]
  labeled <- rows[sample$is_labeled[rows]]
  chances <- sample$label_prob[labeled] %||% rep(mean(sample$is_labeled), length(labeled))
  list(
    rows = rows,
    first = first,
    size = diff(c(first, length(unit) + 1L)),
    is_labeled = is_labeled,
    cells = cells[cells > 0L],
    labeled = tabulate(cell[rows[first[is_labeled]]], length(cells))[cells > 0L],
    chances = stats::ave(chances, unit[labeled])[!duplicated(unit[labeled])],
    is_fixed = is_fixed,
    df = resampling_df(sample, max(strata, 1L), finite),
    design = describe_design(sample$design, strata, sample$clusters)
  )
}

#' Units count by their labels' weight, as in Kish's effective sample size
#' @inheritParams resampling_units
#' @param strata Whole number.
#' @noRd
resampling_df <- function(sample, strata, finite) {
  fewest <- 3
  unit <- sample$unit
  labeled <- sample$is_labeled
  mass <- rowsum(label_weights(sample)[labeled] / max(sample$weights), unit[labeled])
  df <- min(
    (if (finite) finite_label_count(sample) else effective_rows(mass)) - 1,
    (if (sample$has_shares) length(mass) else max(unit)) - strata
  )
  if (df < fewest) {
    what <- if (sample$clusters == 0L) "rows" else "clusters"
    abort_rectify(
      "few_labels",
      c(
        "The labels are in {length(mass)} {what}, which leave {signif(df, 2)} degrees of freedom; \\
         the bootstrap needs {fewest}.",
        i = "Unequal sizes or weights, and strata, each use some up. Label more {what}."
      )
    )
  }
  df
}

#' The effective number of labels in a finite population, whose variance rests on the unlikely ones
#'
#' With v a unit's part in the variance, this is sum(v) over the mean of v. That mean is weighted by
#' v, as in Satterthwaite's formula, or by leverage on `lambda` if that gives fewer.
#' @inheritParams resampling_units
#' @noRd
finite_label_count <- function(sample) {
  labeled <- which(sample$is_labeled)
  unit <- sample$unit[labeled]
  weights <- label_weights(sample)[labeled] / max(sample$weights)
  spread <- weights * sqrt(pmax(1 - (sample$label_prob[labeled] %||% 0), 1e-12))
  parts <- drop(rowsum(spread, unit))^2
  predictions <- lapply(sample$predicted[names(sample$design$predicted)], balance_columns, labeled)
  x <- do.call(cbind, c(list(double(length(sample$unit))), predictions))[labeled, , drop = FALSE]
  centred <- sweep(x, 2L, colSums(weights * x) / sum(weights))
  leverage <- rowSums(rowsum(spread * centred, unit)^2)
  means <- c(stats::weighted.mean(parts, parts), stats::weighted.mean(parts, leverage))
  sum(parts) / max(means, na.rm = TRUE)
}

#' @inheritParams resampling_units
#' @noRd
label_weights <- function(sample) {
  sample$weights / (sample$label_prob %||% 1)
}

#' The rows of some units
#' @param units Result of [resampling_units()].
#' @param chosen Integer vector of units.
#' @return A list of `rows`, and for each the position of its `unit` in `chosen`.
#' @noRd
unit_rows <- function(units, chosen) {
  if (length(units$size) == length(units$rows)) {
    return(list(rows = units$rows[chosen], unit = seq_along(chosen)))
  }
  sizes <- units$size[chosen]
  list(
    rows = units$rows[sequence(sizes, units$first[chosen])],
    unit = rep.int(seq_along(chosen), sizes)
  )
}

#' All rows in their own order, as [unit_rows()] gives them
#' @inheritParams unit_rows
#' @noRd
observed_rows <- function(units) {
  lapply(unit_rows(units, seq_along(units$size)), `[`, order(units$rows))
}

#' One resample of the units
#'
#' Each cell first sets one unit aside at random, and is refilled from the others. That undoes the
#' bootstrap's factor of (n - 1) / n, which would halve the variance of two clusters in a stratum.
#' The labeled units are drawn apart, so that the others can be left out at no cost.
#' @inheritParams unit_rows
#' @param in_full Flag; draw the units with no label too?
#' @noRd
draw_units <- function(units, in_full) {
  cells <- units$cells
  aside <- floor(stats::runif(length(cells)) * cells)
  # `from` and `size` are each cell's range of units to draw from.
  draw <- function(counts, from, size) {
    each <- function(x) rep.int(x, counts)
    skips <- aside >= from & aside < from + size
    position <- each(from) + floor(stats::runif(sum(counts)) * each(size - skips))
    as.integer(
      position + (position >= each(ifelse(skips, aside, Inf))) + each(cumsum(cells) - cells + 1)
    )
  }
  aside[cells == 1L] <- 1
  labeled <- units$labeled
  counts <- stats::rbinom(length(cells), cells, (labeled - (aside < labeled)) / pmax(cells - 1, 1))
  c(draw(counts, 0 * cells, labeled), if (in_full) draw(cells - counts, labeled, cells - labeled))
}

#' One resample of the labelling alone, for a finite population
#'
#' With chance 1 - pi a labeled unit is dropped or doubled, so its count has mean 1 and variance
#' 1 - pi. Where the number of labels was fixed, half of a cell's changes go each way.
#' @inheritParams unit_rows
#' @noRd
redraw_labels <- function(units) {
  moves <- which(stats::runif(length(units$chances)) > units$chances)
  if (units$is_fixed) {
    cell <- rep.int(seq_along(units$labeled), units$labeled)
    moves <- moves[order(cell[moves], stats::runif(length(moves)))]
    is_doubled <- (seq_along(moves) + (stats::runif(1L) < 0.5)) %% 2 == 0
  } else {
    is_doubled <- stats::runif(length(moves)) < 0.5
  }
  counts <- replace(rep(1L, length(units$chances)), moves, 2L * is_doubled)
  rep.int(sequence(units$labeled, cumsum(units$cells) - units$cells + 1L), counts)
}
