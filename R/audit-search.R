# A rule is a matrix with a column for each condition: the variable's position, then the
# condition's among that variable's.

#' The worst groups of one, two and three conditions
#'
#' Each kind is charged for every group of its size, since the data chose which ones to test.
#' @inheritParams audit_output
#' @return A list of kinds, as in audit-groups.R.
#' @noRd
search_groups <- function(rows, variables) {
  most_paired <- 40L
  most_extended <- 5L
  variables <- unname(Filter(function(variable) length(variable$labels) > 0L, variables))
  if (!length(variables)) {
    return(list())
  }
  singles <- extend_rule(matrix(0L, 2L, 0L), rows, variables)
  paired <- utils::head(unique(vapply(singles$rules, `[`, 0L, 1L)), most_paired)
  pairs <- if (length(paired) > 1L) utils::combn(sort(paired), 2L, simplify = FALSE)
  pairs <- best_rules(lapply(pairs, pair_rules, rows, variables))
  triples <- best_rules(lapply(
    utils::head(pairs$rules, most_extended),
    extend_rule,
    rows,
    variables
  ))

  tests <- c(1, 0, 0, 0)
  for (variable in variables) {
    tests <- tests + length(variable$labels) * c(0, tests[-4L])
  }
  Map(
    function(found, tests) {
      found <- lapply(found, utils::head, 200L)
      list(
        group = vapply(found$rules, rule_label, "", variables),
        source = rep("search", length(found$rules)),
        statistic = found$statistic,
        tests = tests,
        members = lapply(found$rules, function(rule) {
          function(among = seq_along(rows$score)) rule_rows(rule, variables, among)
        })
      )
    },
    list(singles, pairs, triples),
    tests[-1L]
  )
}

#' Join lists of `rules` and their `statistic`, worst first
#' @param pieces List of such lists.
#' @noRd
best_rules <- function(pieces) {
  found <- stack_fields(c(list(list(rules = list(), statistic = double())), pieces))
  lapply(found, `[`, order(abs(found$statistic), decreasing = TRUE))
}

#' The group most overpredicted and the one most underpredicted
#' @param sums Matrix of sums, as for [bias_statistics()].
#' @param make_rule Function of a column of `sums`.
#' @inheritParams audit_output
#' @noRd
extreme_rules <- function(sums, rows, make_rule) {
  large <- which(sums[1L, ] >= least_searched_rows)
  statistics <- bias_statistics(sums[, large, drop = FALSE], rows)
  extremes <- unique(c(which.max(statistics), which.min(statistics)))
  list(rules = lapply(large[extremes], make_rule), statistic = statistics[extremes])
}

#' The best conditions to add to a rule, on each variable that it does not use
#' @param rule A rule.
#' @inheritParams audit_output
#' @noRd
extend_rule <- function(rule, rows, variables) {
  members <- rule_rows(rule, variables, seq_along(rows$score))
  terms <- rows$terms[members, , drop = FALSE]
  best_rules(lapply(setdiff(seq_along(variables), rule[1L, ]), function(j) {
    sums <- sum_by_cell(list(variables[[j]]$bins[members]), 1L, terms) %*% variables[[j]]$holds
    extreme_rules(sums, rows, function(k) cbind(rule, c(j, k)))
  }))
}

#' @param pair Integer vector of two positions among the variables.
#' @inheritParams audit_output
#' @noRd
pair_rules <- function(pair, rows, variables) {
  first <- variables[[pair[1L]]]
  second <- variables[[pair[2L]]]
  cells <- sum_by_cell(list(first$bins, second$bins), 1:2, rows$terms)
  # Terms by first bins by second bins, summed over the second bins and then the first.
  by_second <- matrix(cells, ncol = nrow(second$holds)) %*% second$holds
  dim(by_second) <- c(nrow(cells), nrow(first$holds), ncol(second$holds))
  by_both <- crossprod(first$holds, matrix(aperm(by_second, c(2L, 3L, 1L)), nrow(first$holds)))
  sums <- t(matrix(by_both, ncol = nrow(cells)))
  extreme_rules(sums, rows, function(k) {
    rbind(pair, c(arrayInd(k, c(ncol(first$holds), ncol(second$holds)))), deparse.level = 0L)
  })
}

#' @inheritParams extend_rule
#' @param members Integer vector of the rows to look at.
#' @return Integer vector of those that meet every condition.
#' @noRd
rule_rows <- function(rule, variables, members) {
  for (k in seq_len(ncol(rule))) {
    variable <- variables[[rule[1L, k]]]
    holds <- variable$holds[, rule[2L, k]] > 0
    members <- if (length(members) == length(variable$row)) {
      which(holds[variable$row])
    } else {
      members[holds[variable$row[members]]]
    }
  }
  members
}

#' @inheritParams extend_rule
#' @noRd
rule_label <- function(rule, variables) {
  labels <- Map(function(j, k) variables[[j]]$labels[k], rule[1L, ], rule[2L, ])
  paste(labels, collapse = " & ")
}
