# A table of cells that comes as a data frame looks like a sample of rows, and would be averaged
# with every cell counted once. A table's rows are distinct in a few columns, its *keys*, where a
# sample's would repeat.

count_names <- paste0(
  "^(n|nn|num|number|size|total)[._]?[0-9]*$|",
  "(^|[._ ])(counts?|cnt|freq|frequency|pop|population|people|persons)([._ 0-9]|$)"
)

#' Refuse a table of cells whose counts were not named
#' @param data Plain data frame; a target that has no weights.
#' @param used Character vector; the columns that the estimate reads.
#' @noRd
check_not_cells <- function(data, used) {
  # The first rows of a table are a table too.
  rows <- seq_len(min(nrow(data), 10000L))
  columns <- as.list(data)[nzchar(names(data)) & !is.na(names(data))]
  columns <- lapply(Filter(function(x) is.atomic(x) && is.null(dim(x)), columns), `[`, rows)
  counts <- find_cell_counts(columns, used)
  if (length(counts)) {
    weights <- paste0("target_weights = ~", deparse(as.symbol(counts[1L]), backtick = TRUE))
    abort_rectify(
      "weights",
      c(
        "Each row of {.arg target} is a different cell, and {.var {counts[1L]}} looks like the \\
         cells' counts.",
        i = "To weight the cells, add {.code {weights}}, and for a census {.code finite = TRUE}.",
        i = "To count each row once, drop {.var {counts}} from {.arg target}."
      )
    )
  }
}

#' @param columns Named list of vectors.
#' @inheritParams check_not_cells
#' @return The names of the unused columns that could be a table's counts; none for a sample.
#' @noRd
find_cell_counts <- function(columns, used) {
  is_amount <- function(x) {
    is.numeric(x) && all(x >= 0, na.rm = TRUE) && any(x != x[!is.na(x)][1L], na.rm = TRUE)
  }
  amounts <- Filter(is_amount, columns[!names(columns) %in% used])
  named <- grep(count_names, names(amounts), ignore.case = TRUE, value = TRUE)
  is_tally <- function(x) all(x == round(x), na.rm = TRUE) && max(x, na.rm = TRUE) > 2
  tallies <- names(Filter(is_tally, amounts))
  if (!length(named) && !length(tallies)) {
    return(NULL)
  }
  codes <- lapply(columns[!names(columns) %in% named], function(x) match(x, unique(x)))
  codes <- Filter(function(x) max(x) > 1L, codes)
  used <- intersect(used, names(codes))
  rows <- length(columns[[1L]])
  # An identifier or a measurement makes any rows distinct.
  can_be_key <- function(name) {
    x <- columns[[name]]
    max(codes[[name]]) <= rows / 2 || name %in% used && (!is.numeric(x) || is_evenly_spaced(x))
  }
  candidates <- Filter(can_be_key, names(codes))
  if (!length(named) && (!length(used) || !all(used %in% candidates))) {
    return(NULL)
  }
  keys <- find_keys(codes[candidates], used)
  if (!length(keys)) {
    return(NULL)
  }
  is_complete <- prod(vapply(keys, max, 0)) == rows
  # A sample would have about this many pairs of equal rows, so the chance of none is exp(-pairs).
  pairs <- choose(rows, 2) * prod(vapply(keys, function(x) sum((tabulate(x) / rows)^2), 0))
  if (length(named)) {
    # Households and their members' numbers are distinct too, but do not fix the covariates.
    follows_key <- function(x) any(vapply(keys, function(key) all(x == x[match(key, key)]), NA))
    if (is_complete || pairs > 10 && all(vapply(codes[used], follows_key, NA))) named
  } else if (all(used %in% names(keys)) && (is_complete && rows >= 6L || pairs > 10)) {
    is_varied <- function(name) !is_evenly_spaced(columns[[name]]) || max(codes[[name]]) == 2L
    Filter(is_varied, setdiff(tallies, names(keys)))
  }
}

#' @param x Numeric vector.
#' @noRd
is_evenly_spaced <- function(x) {
  length(unique(diff(sort(unique(x))))) == 1L
}

#' Columns that tell all rows apart, none of which can be spared
#' @param codes Named list of integer vectors, which count from 1.
#' @inheritParams check_not_cells
#' @return Some of `codes`, or `NULL` if rows repeat. Used columns and coarse ones are preferred.
#' @noRd
find_keys <- function(codes, used) {
  codes <- codes[order(!names(codes) %in% used, vapply(codes, max, 0))]
  cells <- NULL
  for (count in seq_along(codes)) {
    cells <- cross_codes(codes[[count]], cells)
    if (!anyDuplicated(cells)) {
      keys <- codes[seq_len(count)]
      for (k in rev(seq_len(count - 1L))) {
        if (!anyDuplicated(row_codes(keys[-k]))) keys <- keys[-k]
      }
      return(keys)
    }
  }
}
