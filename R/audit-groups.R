# A kind of group is a list of parallel vectors (`group`, `source`, `statistic`, and `members`:
# functions that return the rows), with the number of `tests` that its groups were chosen from.

least_searched_rows <- 20L

#' All rows with the named groups, and then their intersections
#' @inheritParams audit_output
#' @return A list of kinds.
#' @noRd
named_groups <- function(rows, groups) {
  overall <- list(
    group = "all rows",
    source = "overall",
    statistic = bias_statistics(cbind(colSums(rows$terms)), rows),
    members = list(function() seq_along(rows$score))
  )
  crossings <- function(size) {
    if (length(groups) >= size) utils::combn(length(groups), size, simplify = FALSE)
  }
  triples <- if (length(groups) <= 8L) crossings(3L)
  intersections <- Filter(
    function(crossed) {
      prod(vapply(groups[crossed], nlevels, 0L) + 1) <= 20000
    },
    c(crossings(2L), triples)
  )
  kinds <- list(
    c(list(overall), lapply(crossings(1L), crossed_cells, rows, groups)),
    lapply(intersections, crossed_cells, rows, groups)
  )
  lapply(kinds[lengths(kinds) > 0L], function(pieces) {
    kind <- stack_fields(pieces)
    c(kind, list(tests = length(kind$group)))
  })
}

#' @param crossed Integer vector of positions among the groups.
#' @inheritParams audit_output
#' @noRd
crossed_cells <- function(crossed, rows, groups) {
  sums <- sum_by_cell(groups, crossed, rows$terms)
  cells <- 1
  stride <- 1
  for (x in groups[crossed]) {
    cells <- cells + stride * replace(as.integer(x), is.na(x), 0L)
    stride <- stride * (nlevels(x) + 1)
  }
  labels <- expand.grid(
    Map(level_labels, groups[crossed], names(groups)[crossed]),
    stringsAsFactors = FALSE
  )
  used <- which(sums[1L, ] >= if (length(crossed) == 1L) 1L else least_cell_rows)
  members <- split(seq_along(cells), factor(as.integer(cells), used))
  list(
    group = do.call(paste, c(unname(labels), sep = " & "))[used],
    source = rep(if (length(crossed) == 1L) "named" else "intersection", length(used)),
    statistic = bias_statistics(sums[, used, drop = FALSE], rows),
    members = lapply(unname(members), function(rows) function() rows)
  )
}

#' @param x Factor.
#' @param name String; its name.
#' @return Labels for missing and then each level.
#' @noRd
level_labels <- function(x, name) {
  c(paste(name, "is missing"), sprintf("%s = %s", name, levels(x)))
}

#' The conditions on one variable that the search may use
#' @param x Numeric vector or factor.
#' @inheritParams level_labels
#' @inheritParams on_clock
#' @return A list of the `bins` (a factor), the conditions' `labels`, `holds` (a 0/1 matrix with a
#'   row for missing and for each bin, and a column for each condition), and each value's `row`
#'   there.
#' @noRd
condition_set <- function(x, name, clock = NULL) {
  most_levels <- 60L
  if (
    !is.factor(x) &&
      length(unique(utils::head(x, 100L))) <= 3L &&
      length(unique(x[!is.na(x)])) <= 2L
  ) {
    x <- factor(x)
  }
  if (is_unordered(x) || is.factor(x) && nlevels(x) <= 2L) {
    counts <- tabulate(x, nlevels(x))
    common <- sort(utils::head(order(counts, decreasing = TRUE), most_levels))
    codes <- replace(match(seq_along(counts), common), -common, length(common) + 1L)[x]
    holds <- diag(1, length(common) + 2L, length(common) + 1L)
    labels <- level_labels(x, name)[c(1L, common + 1L)]
  } else {
    values <- as.double(x)
    cuts <- search_cuts(values)
    codes <- findInterval(values, cuts, left.open = TRUE) + 1L
    below <- outer(seq_len(length(cuts) + 1L), seq_along(cuts), `<=`)
    holds <- rbind(c(1, numeric(2L * length(cuts))), cbind(0, below, !below))
    shown <- if (is.factor(x)) {
      levels(x)[cuts]
    } else if (is.null(clock)) {
      vapply(cuts, format, "", digits = 15)
    } else if (clock == "Date") {
      format(.Date(cuts))
    } else {
      format(.POSIXct(cuts, "UTC"), usetz = TRUE)
    }
    labels <- c(
      paste(name, "is missing"),
      sprintf("%s <= %s", name, shown),
      sprintf("%s > %s", name, shown)
    )
  }
  bins <- structure(codes, levels = as.character(seq_len(nrow(holds) - 1L)), class = "factor")
  row <- if (anyNA(codes)) replace(codes + 1L, is.na(codes), 1L) else codes + 1L
  sizes <- drop(tabulate(row, nrow(holds)) %*% holds)
  useful <- sizes >= least_searched_rows & sizes < length(x)
  list(bins = bins, labels = labels[useful], holds = holds[, useful, drop = FALSE], row = row)
}

#' Percentiles, rounded to read well
#' @param values Double vector.
#' @noRd
search_cuts <- function(values) {
  shares <- c(0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98)
  cuts <- unique(stats::quantile(values, shares, na.rm = TRUE, names = FALSE, type = 1L))
  cuts <- cuts[!is.na(cuts)]
  gaps <- pmin(diff(c(-Inf, cuts)), diff(c(cuts, Inf)))
  rounded <- if (length(cuts) > 1L) round(cuts, 1 - floor(log10(gaps))) else cuts
  # Rounding must not carry a cut past a value that many rows share.
  is_tied <- tabulate(match(values, cuts), length(cuts)) > 0.01 * sum(!is.na(values))
  ifelse(is_tied, cuts, rounded)
}
