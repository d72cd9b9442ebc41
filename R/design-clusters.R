# Clusters and strata, which are the *groups* of a design. Cluster names count within each stratum.

#' Number the clusters or strata of one data frame
#' @param cluster,strata Vectors, or `NULL`.
#' @return `NULL`, or a list of each row's `codes`, and for each code its `cluster` and `stratum`
#'   name and whether it `is_named`.
#' @noRd
local_groups <- function(cluster, strata) {
  if (is.null(cluster) && is.null(strata)) {
    return(NULL)
  }
  given <- Filter(Negate(is.null), list(cluster = cluster, stratum = strata))
  number <- function(x) if (typeof(x) == "integer") x else cross_codes(x)
  groups <- if (length(given) == 1L) {
    find_distinct(given[[1L]])
  } else {
    find_distinct(number(cluster), number(strata))
  }
  names <- lapply(given, group_names, groups$first)
  c(list(codes = groups$codes, is_named = Reduce(`&`, lapply(names, Negate(is.na)))), names)
}

#' Names keep their case, since identifiers such as "aB3" and "Ab3" differ
#' @param x Vector.
#' @param rows Integer vector.
#' @noRd
group_names <- function(x, rows) {
  # A double can't tell large identifiers apart.
  if (inherits(x, "integer64")) {
    need_package("bit64", "to read integer64 columns")
    return(as.character(x[rows]))
  }
  x <- plain_column(take_rows(x, rows))
  if (is.character(x) || is.factor(x)) clean_text(as.character(x)) else as.double(unclass(x))
}

#' @param groupings Named list of results of [group_names()].
#' @noRd
warn_if_case_differs <- function(groupings) {
  groupings <- Filter(is.character, groupings)
  for (name in unique(names(groupings))) {
    spellings <- unique(groupings[[name]])
    keys <- tolower(spellings)
    repeated <- anyDuplicated(keys)
    if (repeated > 0L) {
      count <- length(unique(keys[duplicated(keys)]))
      warn_rectify(
        "case",
        c(
          "{.var {name}} has {count} name{?s} with spellings that differ only by case, such as \\
           {.val {first_few(spellings[keys %in% keys[repeated]])}}.",
          i = "They count as different groups. To merge them, apply {.fn tolower} to the column."
        )
      )
    }
  }
}

#' Each row's cluster, numbered from 1 in order of appearance
#' @inheritParams groups_in_use
#' @inheritParams design_values
#' @noRd
cluster_numbers <- function(groups, rows, design) {
  names <- match(groups$cluster, groups$cluster)[in_rows(groups$codes, rows)]
  numbers <- cross_codes(names)
  check_several_clusters(max(numbers, 0L), design, "rows")
  numbers
}

#' @param count Integer; the number of clusters.
#' @inheritParams keep_usable_rows
#' @noRd
check_several_clusters <- function(count, design, where) {
  if (count < 2L) {
    name <- design$columns$cluster$name
    abort_rectify("cluster", "All {where} are in one cluster of {.var {name}}.")
  }
}

#' The groups that some rows fall in
#' @param groups Result of [local_groups()].
#' @param rows Row set.
#' @return A list of their `cluster` and `stratum` names and their `sizes`.
#' @noRd
groups_in_use <- function(groups, rows) {
  sizes <- tabulate(in_rows(groups$codes, rows), length(groups$is_named))
  used <- sizes > 0L
  list(cluster = groups$cluster[used], stratum = groups$stratum[used], sizes = sizes[used])
}

#' Join names from several data frames, where one may hold numbers and another their text
#' @param parts List of vectors.
#' @noRd
join_group_names <- function(parts) {
  if (any(vapply(parts, is.character, NA))) {
    parts <- lapply(parts, group_text)
  }
  unlist(parts, use.names = FALSE)
}

#' @param x Character or double vector.
#' @noRd
group_text <- function(x) {
  if (is.double(x)) sprintf("%.15g", x) else x
}

#' @param x,table Character or double vectors.
#' @noRd
match_group_names <- function(x, table) {
  if (typeof(x) == typeof(table)) match(x, table) else match(group_text(x), group_text(table))
}

#' One numbering of the clusters and strata of all rows
#' @param parts List of results of [groups_in_use()], the labeled rows' first.
#' @param columns A design's `columns`.
#' @noRd
describe_groups <- function(parts, columns) {
  all <- lapply(c(cluster = "cluster", stratum = "stratum"), function(field) {
    join_group_names(lapply(parts, `[[`, field))
  })
  groups <- list(cluster_names = unique(all$cluster), stratum_names = unique(all$stratum))
  keys <- group_keys(groups, all)
  groups$keys <- if (is.null(all$cluster)) seq_along(groups$stratum_names) else unique(keys)
  groups$clusters <- if (is.null(all$cluster)) 0L else length(groups$keys)
  groups$cluster_strata <- integer()
  groups$stratum_sizes <- double()
  if (is.null(all$stratum)) {
    return(groups)
  }
  stratum <- match(all$stratum, groups$stratum_names)
  sizes <- as.double(unlist(lapply(parts, `[[`, "sizes")))
  if (length(parts) > 1L) {
    labeled <- sizes * (seq_along(sizes) <= length(parts[[1L]]$sizes))
    uneven <- unevenly_labeled(labeled, sizes, stratum, if (groups$clusters > 0L) keys)
    groups$unevenly_labeled <- groups$stratum_names[uneven]
  }
  if (groups$clusters > 0L) {
    stratum <- stratum[!duplicated(keys)]
    groups$cluster_strata <- stratum - 1L
    groups$stratum_sizes <- as.double(tabulate(stratum))
  } else {
    groups$stratum_sizes <- as.double(rowsum(sizes, stratum))
  }
  lonely <- first_few(groups$stratum_names[groups$stratum_sizes < 2])
  if (length(lonely)) {
    unit <- if (groups$clusters > 0L) "cluster" else "row"
    abort_rectify(
      "strata",
      c(
        "Where {.var {columns$strata$name}} is {.val {lonely}} there is only one {unit}, so no \\
         variance.",
        i = "Merge each such stratum with a similar one."
      )
    )
  }
  groups
}

#' @param groups Result of [describe_groups()].
#' @param names List of `cluster` and `stratum` names.
#' @return A number for each pair of names.
#' @noRd
group_keys <- function(groups, names) {
  stratum <- if (length(groups$stratum_names)) {
    match_group_names(names$stratum, groups$stratum_names)
  } else {
    1
  }
  if (!length(groups$cluster_names)) {
    return(stratum)
  }
  (stratum - 1) *
    length(groups$cluster_names) +
    match_group_names(names$cluster, groups$cluster_names)
}

#' The native `group` and `inflation` columns of one data frame
#' @inheritParams group_keys
#' @param local Result of [local_groups()].
#' @noRd
group_columns <- function(groups, local) {
  position <- match(group_keys(groups, local), groups$keys)
  sizes <- groups$stratum_sizes[position]
  list(
    group = lookup_columns(local$codes, position - 1),
    inflation = if (groups$clusters == 0L) lookup_columns(local$codes, sqrt(sizes / (sizes - 1)))
  )
}
