#' Find the groups in which a score is miscalibrated
#'
#' Compares a score with the outcome overall, in the groups that you name, in their intersections,
#' and in groups found by searching the features. The p-values allow for every group that was or
#' could have been looked at: if the score is calibrated, the chance that any of them is below 0.05
#' is at most about 5%.
#'
#' The search covers every condition on one feature or on the score (a common level, a missing
#' value, or one side of a cut at a percentile from 2 to 98), every pair of such conditions among
#' the 40 most promising features, and a third condition added to the best pairs. A group found by
#' search needs 20 rows, and is not shown if its bias lies mostly in a worse one. Its bias is
#' overstated, as that of any winner of a search is.
#'
#' Each test compares the group's sum of residuals with its spread, with a correction for skewness,
#' which matters for rare outcomes. The 5% is divided equally between the kinds of group (overall
#' and named; intersections; one, two and three conditions), and by Bonferroni's rule within each.
#' Rows must be independent, and the score must not have been fitted to them.
#'
#' @param formula `outcome - score ~ features`, read as by [mcboost()]. With `~ 1`, only the named
#'   groups and ranges of the score are audited.
#' @inheritParams mcboost
#' @param groups The groups to report whatever their bias, as `~ sex + race` or `c("sex", "race")`.
#'   Intersections of two and three are reported too.
#' @param top The most groups to report from the search.
#' @return A data frame of class `rectify_audit`, worst group first, with the columns
#'   * `group`, and `source`: `"overall"`, `"named"`, `"intersection"` or `"search"`;
#'   * `class`, if the outcome has more than two;
#'   * `n`, and the weighted `share` of all rows;
#'   * the mean `observed` outcome, the mean `predicted`, and `bias`, which is predicted less
#'     observed;
#'   * `calibration_error`, the mean absolute bias over up to ten bands of the score, within the
#'     group. Noise alone keeps it above zero, the more so in small groups;
#'   * `statistic`, on the scale of a z value, and `p.value`, adjusted for all the groups.
#'
#'   `plot()` returns a ggplot of the worst groups.
#' @seealso [mcboost()] to repair what the audit finds.
#' @examples
#' set.seed(1)
#' rows <- data.frame(age = runif(4000, 20, 80), sex = sample(c("female", "male"), 4000, TRUE))
#' rows$score <- plogis((rows$age - 60) / 15)
#' missed <- rows$sex == "male" & rows$age < 35
#' rows$died <- rbinom(4000, 1, plogis(qlogis(rows$score) + missed))
#'
#' audit_calibration(died - score ~ age + sex, rows, groups = ~sex)
#' @export
audit_calibration <- function(formula, data, groups = NULL, weights = NULL, ..., top = 10) {
  check_no_dots(...)
  check_number(top, "top", 0, 1000, whole = TRUE)
  input <- read_boost_data(
    formula,
    data,
    rlang::enquo(groups),
    rlang::enquo(weights),
    read_column = present_column
  )
  if (is.null(input$score)) {
    abort_rectify(
      "formula",
      "{.arg formula} must name a score: {.code outcome - score ~ features}."
    )
  }
  description <- input$blueprint$outcome
  features <- auditor_frame(input$features, input$groups)
  warn_if_reversed(input$score, input$outcome, description)
  entries <- input$blueprint$features
  clocks <- stats::setNames(lapply(entries, `[[`, "clock"), vapply(entries, `[[`, "", "name"))
  variables <- Map(condition_set, features, names(features), clocks[names(features)])
  outputs <- count_outputs(description)
  tables <- lapply(seq_len(outputs), function(k) {
    output <- function(values) if (outputs > 1L) values[, k] else values
    rows <- audit_rows(output(input$outcome), output(input$score), input$weights, description$type)
    score <- condition_set(rows$score, input$blueprint$score$name)
    table <- audit_output(rows, input$groups, c(variables, list(score)), top)
    if (outputs > 1L) {
      append(table, list(class = rep(description$classes[k], nrow(table))), 2L)
    } else {
      table
    }
  })
  table <- new_frame(stack_fields(lapply(tables, as.list)))
  table$p.value <- pmin(table$p.value * outputs, 1)
  table <- take_rows(table, order(table$p.value, -abs(table$statistic)))
  class(table) <- c("rectify_audit", "data.frame")
  table
}

#' @param rows Result of [audit_rows()].
#' @param groups Data frame of factors, or `NULL`.
#' @param variables List of results of [condition_set()].
#' @inheritParams audit_calibration
#' @return A data frame, with p-values adjusted within this output.
#' @noRd
audit_output <- function(rows, groups, variables, top) {
  named <- named_groups(rows, groups)
  searched <- if (top > 0) search_groups(rows, variables)
  kinds <- Filter(function(kind) length(kind$group) > 0L, c(named, searched))
  found <- stack_fields(lapply(kinds, function(kind) {
    kind$log_p <- log(2 * length(kinds) * kind$tests) +
      stats::pnorm(-abs(kind$statistic), log.p = TRUE)
    kind[c("group", "source", "statistic", "log_p", "members")]
  }))
  shown <- c(which(found$source != "search"), distinct_finds(found, rows, top))
  found <- lapply(found, `[`, shown)
  measures <- lapply(found$members, function(members) describe_group(rows, members()))
  new_frame(c(
    found[c("group", "source")],
    stack_fields(measures),
    list(statistic = found$statistic, p.value = exp(pmin(found$log_p, 0)))
  ))
}

#' The worst groups from the search, less those whose bias lies mostly in the rows of a worse one
#' @param found List of parallel vectors: `group`, `source`, `log_p`, `statistic` and `members`.
#' @inheritParams audit_output
#' @return Integer vector of positions.
#' @noRd
distinct_finds <- function(found, rows, top) {
  least_own_share <- 0.6
  kept <- integer()
  uncovered <- seq_along(rows$score)
  ranked <- order(found$log_p)
  for (k in utils::head(ranked[found$source[ranked] == "search"], 50L + 10L * top)) {
    if (length(kept) == top) {
      break
    }
    own <- found$members[[k]](uncovered)
    statistic <- bias_statistics(cbind(colSums(rows$terms[own, , drop = FALSE])), rows)
    if (!isTRUE(statistic / found$statistic[k] > least_own_share)) {
      next
    }
    uncovered <- uncovered[tabulate(own, length(rows$score))[uncovered] == 0L]
    if (!found$group[k] %in% found$group[found$source != "search"]) kept <- c(kept, k)
  }
  kept
}

#' @inheritParams audit_output
#' @param members Integer vector of rows.
#' @noRd
describe_group <- function(rows, members) {
  members <- members[order(rows$score[members])]
  weights <- rows$weights[members]
  score <- rows$score[members]
  outcome <- rows$outcome[members]
  count <- length(members)
  bands <- min(max(count %/% 50L, 1L), 10L)
  # A band ends only where the score changes, so that the order of tied rows never matters.
  ends <- unique(findInterval(score[ceiling(count * seq_len(bands) / bands)], score))
  errors <- diff(c(0, cumsum(weights * (score - outcome))[ends])) / sum(weights)
  list(
    n = count,
    share = sum(weights) / length(rows$score),
    observed = weighted_means(outcome, weights),
    predicted = weighted_means(score, weights),
    bias = sum(errors),
    calibration_error = sum(abs(errors))
  )
}

#' @export
print.rectify_audit <- function(x, digits = 3, ...) {
  if (!all(c("group", "p.value", "bias", "calibration_error") %in% names(x))) {
    return(NextMethod())
  }
  flagged <- sum(x$p.value < 0.05)
  writeLines(cli::format_inline(
    "Calibration audit: {flagged} of {nrow(x)} group{?s} off at the 5% level, ",
    "allowing for the search"
  ))
  most_rows <- 15L
  table <- take_rows(x, seq_len(min(nrow(x), most_rows)))
  table <- table[intersect(
    c("group", "class", "n", "observed", "bias", "calibration_error", "p.value"),
    names(x)
  )]
  names(table)[names(table) == "calibration_error"] <- "error"
  table$group <- format(table$group)
  table$p.value <- vapply(table$p.value, format.pval, "", digits = 2, eps = 1e-4)
  print_rounded(table, digits)
  if (nrow(x) > most_rows) {
    writeLines(paste("... and", nrow(x) - most_rows, "more; see as.data.frame()"))
  }
  invisible(x)
}

#' @export
tidy.rectify_audit <- function(x, ...) {
  check_no_dots(...)
  as.data.frame(x)
}

#' @rdname audit_calibration
#' @param x A result of `audit_calibration()`.
#' @export
plot.rectify_audit <- function(x, ...) {
  check_no_dots(...)
  need_package("ggplot2", "for plots")
  worst <- take_rows(x, seq_len(min(nrow(x), 20L)))
  labels <- make.unique(paste0(
    worst$group,
    if (!is.null(worst$class)) paste0(" [", worst$class, "]")
  ))
  worst$group <- factor(labels, rev(labels))
  verdicts <- c("Beyond chance (p < 0.05)", "Within chance")
  worst$verdict <- verdicts[1L + (worst$p.value >= 0.05)]
  ggplot2::ggplot(worst, column_aesthetics(x = "bias", y = "group", colour = "verdict")) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey50") +
    ggplot2::geom_point(column_aesthetics(size = "n")) +
    ggplot2::scale_colour_manual(values = stats::setNames(c("#D55E00", "grey55"), verdicts)) +
    ggplot2::scale_size(range = c(1.5, 4.5), guide = "none") +
    ggplot2::labs(x = "Mean prediction less mean outcome", y = NULL, colour = NULL) +
    calibration_theme()
}
