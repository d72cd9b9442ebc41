#' The best mix of labels and predictions for a budget
#'
#' Finds the numbers of labeled and unlabeled rows that give the narrowest interval for the money,
#' and compares them with spending it all on labels. A labeled row needs a prediction too, so it
#' costs `label_cost + prediction_cost`. When the predictions are not worth their cost, the plan is
#' the labels alone, with `N = 0`. Several terms or groups are judged by the geometric mean of their
#' widths. In a finite population, every row is predicted or none is.
#'
#' @inheritSection ipd_power What a plan assumes
#' @inheritParams ipd_power
#' @param budget A number: the money, or time, to spend.
#' @param label_cost,prediction_cost Numbers: what one label and one prediction cost. The second may
#'   be zero.
#' @param available A whole number: how many rows there are to be had, labeled or not. With
#'   `finite` it is the size of the population, by default the pilot's rows.
#' @param x A result of `ipd_budget()`.
#' @return A list of class `rectify_budget`, with the best plan's `n` (labeled rows), `N` (unlabeled
#'   rows), `cost`, and each term's `se` and `width`. `labels_alone` has the same for a plan with no
#'   predictions, and `matching_cost` is what such a plan would cost at the best plan's width.
#'   `tidy()` gives both plans as a data frame, and `plot()` draws the width under every split of
#'   the budget. That curve is flat near its minimum, so a round number near `n` does as well.
#' @seealso [ipd_power()], [ipd_choose()]
#' @examples
#' pilot <- ipd(Y - f ~ X1, data = simdat(c(300, 150, 2000)), label = "set_label")
#' ipd_budget(pilot, budget = 1000, label_cost = 2, prediction_cost = 0.02)
#' @export
ipd_budget <- function(
  fit,
  budget,
  label_cost,
  prediction_cost,
  term = NULL,
  available = Inf,
  finite = NULL
) {
  pilot <- read_pilot(open_pilot(fit), term, finite)
  if (pilot$finite && missing(available)) {
    available <- pilot_rows(pilot)
  }
  if (!pilot$uses_predictions) {
    abort_rectify(
      "pilot",
      c(
        "A fit by method {.val classical} says nothing about what predictions are worth.",
        i = "Fit the pilot again with the default method."
      )
    )
  }
  least <- fewest_labels(pilot)
  prices <- list(
    budget = check_number(if (!missing(budget)) budget, "budget", 0, open = TRUE),
    label = check_number(if (!missing(label_cost)) label_cost, "label_cost", 0, open = TRUE),
    prediction = check_number(if (!missing(prediction_cost)) prediction_cost, "prediction_cost", 0),
    available = check_number(available, "available", least, whole = TRUE)
  )
  most <- min(affordable(budget, label_cost), available)
  if (most < least || most > most_planned_rows) {
    abort_rectify(
      "budget",
      "{.arg budget} buys {format_count(most)} labels; a plan needs from {least} to \\
       {most_planned_rows}."
    )
  }
  alone <- budget_plan(pilot, prices, most, 0)
  curve <- budget_curve(pilot, prices, most)
  best <- budget_plan(pilot, prices, best_split(pilot, prices, curve))
  if (typical_width(best) >= typical_width(alone)) {
    best <- alone
  }
  is_matched <- function(n) typical_width(budget_plan(pilot, prices, n, 0)) <= typical_width(best)
  matching <- smallest_count(is_matched, least, min(available[pilot$finite], most_planned_rows))
  structure(
    c(
      best,
      list(
        labels_alone = alone,
        matching_cost = label_cost * matching,
        term = pilot$terms$term,
        prices = prices,
        curve = curve,
        pilot = pilot
      )
    ),
    class = "rectify_budget"
  )
}

#' How many whole items the money buys, where 0.3 buys three at 0.1
#' @param money Numeric vector.
#' @param price Number.
#' @noRd
affordable <- function(money, price) {
  if (price == 0) Inf else floor(money / price * (1 + 1e-12))
}

#' @inheritParams planned_se
#' @param prices List of the `budget`, the cost of a `label` and a `prediction`, and the number of
#'   rows `available`.
#' @param n,unlabeled Counts; the second is by default as many as the rest of the budget buys.
#' @noRd
budget_plan <- function(pilot, prices, n, unlabeled = affordable_rows(pilot, prices, n)) {
  is_predicted <- unlabeled > 0 && prices$prediction > 0
  cost <- n * prices$label + if (is_predicted) (n + unlabeled) * prices$prediction else 0
  rest <- if (pilot$finite) prices$available - n else unlabeled
  if (unlabeled == 0) {
    pilot <- without_predictions(pilot)
  }
  list(
    n = n,
    N = unlabeled,
    cost = cost,
    se = planned_se(pilot, n, rest),
    width = planned_width(pilot, n, rest)
  )
}

#' The unlabeled rows that the rest of the budget buys
#' @inheritParams budget_plan
#' @noRd
affordable_rows <- function(pilot, prices, n) {
  rows <- min(affordable(prices$budget - n * prices$label, prices$prediction), prices$available)
  if (pilot$finite && rows < prices$available) 0 else max(rows - n, 0)
}

#' A plan with the geometric means of its terms' standard errors and widths
#' @param plan Result of [budget_plan()].
#' @noRd
summarise_plan <- function(plan) {
  typical <- function(x) if (length(x) > 1L) exp(mean(log(x))) else x
  c(plan[c("n", "N", "cost")], lapply(plan[c("se", "width")], typical))
}

#' @inheritParams summarise_plan
#' @noRd
typical_width <- function(plan) {
  summarise_plan(plan)$width
}

#' Plans for evenly spaced whole numbers of labels
#' @inheritParams budget_plan
#' @param most,least Whole numbers.
#' @noRd
budget_curve <- function(pilot, prices, most, least = fewest_labels(pilot)) {
  n <- unique(round(seq(least, most, length.out = 200L)))
  width <- vapply(n, function(n) typical_width(budget_plan(pilot, prices, n)), 0)
  new_frame(list(n = n, width = width))
}

#' Closes in on the best count of labels, until every one near it has been tried
#' @inheritParams budget_plan
#' @param curve Result of [budget_curve()].
#' @noRd
best_split <- function(pilot, prices, curve) {
  best <- which.min(curve$width)
  if (all(diff(curve$n) == 1)) {
    return(curve$n[best])
  }
  around <- curve$n[c(max(best - 2L, 1L), min(best + 2L, nrow(curve)))]
  best_split(pilot, prices, budget_curve(pilot, prices, around[2L], around[1L]))
}

#' @rdname ipd_budget
#' @export
tidy.rectify_budget <- function(x, ...) {
  check_no_dots(...)
  best <- data.frame(term = x$term, plan = "best", x[names(x$labels_alone)])
  rbind(best, data.frame(term = x$term, plan = "labels alone", x$labels_alone))
}

#' @rdname ipd_budget
#' @export
print.rectify_budget <- function(x, ...) {
  plans <- Map(c, summarise_plan(x), summarise_plan(x$labels_alone))
  table <- cbind(
    `Labeled (n)` = format_count(plans$n),
    `Unlabeled (N)` = format_count(plans$N),
    Cost = format_count(signif(plans$cost, 6L)),
    Width = format(signif(plans$width, 3L)),
    `Std. Error` = format(signif(plans$se, 3L))
  )
  rownames(table) <- c("Best plan", "Labels alone")
  notes <- if (x$N > 0) {
    c(
      sprintf("Width against the labels alone: %.0f%%", 100 * plans$width[1L] / plans$width[2L]),
      paste("Cost of that width from labels alone:", format_count(signif(x$matching_cost, 3L)))
    )
  } else if (x$n == x$prices$available) {
    "The budget is enough to label every row."
  } else {
    "The predictions do not earn their cost: spend it all on labels."
  }
  notes <- c(notes, if (length(x$term) > 1L) "Widths and errors are the terms' geometric means.")
  print_plan(paste("Best use of a budget of", format_count(x$prices$budget)), x$pilot, table, notes)
  invisible(x)
}

#' @rdname ipd_budget
#' @export
plot.rectify_budget <- function(x, ...) {
  check_no_dots(...)
  alone <- summarise_plan(x$labels_alone)
  # The interval grows without bound as the labels run out, which would flatten the rest.
  curve <- x$curve[x$curve$width <= 2 * alone$width, ]
  curves <- data.frame(
    x = c(curve$n, range(curve$n)),
    y = c(curve$width, alone$width, alone$width),
    design = rep(c("The rest spent on predictions", "All spent on labels"), c(nrow(curve), 2L))
  )
  plot_plan(curves, data.frame(x = x$n, y = summarise_plan(x)$width), width_title(x$pilot$alpha))
}
