#' Power, width and sample size from a pilot fit
#'
#' Uses a pilot fit to plan a study that will be analysed in the same way, with rows labeled at
#' random. Give what you know, and the rest is solved for:
#'
#' | Given | Solved for |
#' |---|---|
#' | `n` | the `width`, and the `power` for `effect` |
#' | `power` or `width` | the labels needed, `n` |
#' | `n` and `power` | the smallest detectable `effect` |
#' | `n`, `effect` and `power`; or `n` and `width` | the unlabeled rows needed, `N` |
#'
#' With several terms or groups, the sizes are enough for every one.
#'
#' @section A finite population:
#' With `finite`, the plan is to label `n` of the pilot's own rows in all, and `N` is the rest. For
#' a population of another size, give `N` too: it then has `n + N` rows.
#'
#' @section Groups:
#' For a fit with `by`, `n` is the total, and each group is taken to get its share of the labels. So
#' the smallest group usually sets `n`: leave it out of `term`, or let [ipd_choose()] favour it. A
#' group's variance is shrunk towards the pooled one, as far as its pilot labels are few. The pilot
#' must estimate means or shares, without `shrink`, `lambda` or the method `"ppi"`.
#'
#' @section What a plan assumes:
#' * The study's rows and predictions are like the pilot's, and so are `alpha` and `alternative`.
#' * The variance is the pilot's. The print-out gives the error of that estimate, so leave a margin.
#'   It is rough for a proportion far from the pilot's value.
#' * The recalibration, auxiliary columns and learner do no better with more labels. That is
#'   conservative for a study much larger than the pilot.
#' * With `cluster`, sizes still count rows. Clusters are as large as the pilot's, and are labeled
#'   in the same way: whole, or row by row.
#'
#' The pilot may not have a survey design, absorbed effects or two-way clusters, nor use the naive
#' or a PostPI method. `vignette("methods")` has the formulas and their measured accuracy.
#'
#' @param fit The pilot: a result of [ipd()].
#' @param n Whole numbers of labeled rows.
#' @param N Whole numbers of unlabeled rows, or `Inf`. The default is the pilot's.
#' @param term Names or positions of coefficients, or of groups. The default is all of them but
#'   the intercept, or the overall estimate.
#' @param effect Numbers: the coefficient's true value less the value under test. The default is the
#'   pilot's estimate, though the smallest effect that matters makes a sounder plan.
#' @param power Numbers: the chance that the test rejects.
#' @param width Numbers: the full width of the two-sided interval.
#' @param finite A flag; are the rows the whole population, as in [ipd()]? The default is the
#'   pilot's.
#' @param x A result of `ipd_power()`.
#' @param ... Unused.
#' @return A list of class `rectify_power`, with the vectors `n`, `N`, `effect`, `power`, `width`,
#'   `se` and `labels_alone`. They have an entry for each term in each combination of the values
#'   given. `labels_alone` is how many labels would give those widths with no predictions. `tidy()`
#'   gives a data frame, and `plot()` draws the worst term's power or width against `n`.
#' @seealso [ipd_budget()], [ipd_choose()]
#' @examples
#' pilot <- ipd(Y - f ~ X1, data = simdat(c(300, 150, 2000)), label = "set_label")
#' ipd_power(pilot, effect = 0.2, power = c(0.8, 0.9), N = 10000)
#' ipd_power(pilot, n = 500, power = 0.8)
#' ipd_power(pilot, width = 0.25)$n
#' ipd_power(pilot, width = 0.25, finite = TRUE)
#' @export
ipd_power <- function(
  fit,
  n = NULL,
  N = NULL, # nolint: object_name_linter.
  term = NULL,
  effect = NULL,
  power = NULL,
  width = NULL,
  finite = NULL
) {
  pilot <- read_pilot(open_pilot(fit), term, finite)
  given <- list(n = n, N = N, effect = effect, power = power, width = width)
  given <- given[!vapply(given, is.null, NA)]
  check_power_values(given, pilot)
  unknown <- power_unknown(names(given), pilot$finite)
  cases <- expand.grid(lapply(given, as.double), KEEP.OUT.ATTRS = FALSE)
  solved <- lapply(seq_len(nrow(cases)), function(k) {
    solve_plan(pilot, lapply(cases, `[`, k), unknown)
  })
  structure(
    c(
      stack_fields(solved),
      list(term = pilot$terms$term, given = names(given), unknown = unknown, pilot = pilot)
    ),
    class = "rectify_power"
  )
}

#' @param given Named list of the user's values.
#' @inheritParams planned_se
#' @noRd
check_power_values <- function(given, pilot) {
  most_cases <- 1000L
  check_limit(prod(lengths(given)), most_cases, "plans")
  most <- if (pilot$finite && is.null(given$N)) pilot_rows(pilot) else most_planned_rows
  for (arg in names(given)) {
    values <- given[[arg]]
    if (!is.numeric(values) || !length(values)) {
      abort_argument(values, arg, "one or more numbers")
    }
    for (value in values) {
      switch(
        arg,
        n = check_number(value, arg, fewest_labels(pilot), most, whole = TRUE),
        N = check_number(value, arg, 0, whole = TRUE),
        effect = check_number(value, arg, open = TRUE),
        power = check_number(value, arg, pilot$alpha, 1, open = TRUE),
        width = check_number(value, arg, 0, open = TRUE)
      )
    }
  }
}

#' @param given Character vector of the arguments that the user gave.
#' @param finite Flag; is the number of rows known?
#' @return The names of those to solve for, in order.
#' @noRd
power_unknown <- function(given, finite) {
  has <- function(...) all(c(...) %in% given)
  if (!has("n") && !has("power") && !has("width")) {
    abort_rectify("argument", "Give at least one of {.arg n}, {.arg power} and {.arg width}.")
  }
  has_aim <- has("width") || has("effect", "power")
  if (has("width", "effect", "power") || has_aim && has("n") && (has("N") || finite)) {
    abort_rectify(
      "argument",
      "{.arg {given}} fix the plan twice over; leave out the one to solve for."
    )
  }
  size <- if (!has("n")) {
    "n"
  } else if (has_aim) {
    "N"
  }
  c(size, if (has("power") && !has("effect") && (has("n") || has("width"))) "effect")
}

#' @inheritParams planned_se
#' @param case List with one value of each argument of [ipd_power()] that has any.
#' @param unknown Result of [power_unknown()].
#' @noRd
solve_plan <- function(pilot, case, unknown) {
  n <- case[["n"]]
  case$effect <- case$effect %||% pilot$terms$estimate
  is_own_corpus <- pilot$finite && is.null(case$N)
  beside <- function(n) case$N %||% (pilot$N + is_own_corpus * (pilot$n - n))
  is_enough <- function(n, unlabeled = beside(n)) {
    if (is.null(case$width)) {
      all(planned_power(pilot, n, unlabeled, case$effect) >= case$power)
    } else {
      all(planned_width(pilot, n, unlabeled) <= case$width)
    }
  }
  most <- if (is_own_corpus) pilot_rows(pilot) else most_planned_rows
  n <- n %||% smallest_count(is_enough, fewest_labels(pilot), most)
  unlabeled <- if ("N" %in% unknown) {
    # Under a fixed weight, a few unlabeled rows are worse than none.
    smallest_count(function(count) is_enough(n, 0) || is_enough(n, count), 0)
  } else {
    beside(n)
  }
  if (anyNA(c(n, unlabeled))) {
    abort_unreachable(pilot, case, n)
  }
  se <- planned_se(pilot, n, unlabeled)
  if ("effect" %in% unknown) {
    shifts <- vapply(planned_df(pilot, n, unlabeled), detectable_shift, 0, pilot, case$power)
    case$effect <- se * shifts
  }
  width <- planned_width(pilot, n, unlabeled)
  plan <- list(
    n = n,
    N = unlabeled,
    effect = case$effect,
    power = planned_power(pilot, n, unlabeled, case$effect),
    width = width,
    se = se,
    labels_alone = labels_alone_count(pilot, width, n + unlabeled)
  )
  lapply(plan, rep_len, length(se))
}

#' The effect, in standard errors, that a test finds with this power
#' @inheritParams test_power
#' @param power Number.
#' @noRd
detectable_shift <- function(df, pilot, power) {
  side <- if (pilot$alternative == "less") -1 else 1
  shortfall <- function(shift) test_power(pilot, df, side * shift) - power
  side * stats::uniroot(shortfall, c(0, 5), extendInt = "upX", tol = 1e-9)$root
}

#' @inheritParams solve_plan
#' @param n Number of labels, or `NA` if none are enough.
#' @noRd
abort_unreachable <- function(pilot, case, n) {
  aim <- if (is.null(case$width)) "power" else "width"
  if (!is.na(n)) {
    best <- if (aim == "power") {
      min(planned_power(pilot, n, Inf, case$effect))
    } else {
      max(planned_width(pilot, n, Inf))
    }
    abort_rectify(
      "unreachable",
      c(
        "With {format_count(n)} labels, no number of unlabeled rows gives that {.arg {aim}}.",
        i = "The limit is {signif(best, 3)}. Leave out {.arg n} to get the labels needed."
      )
    )
  }
  abort_rectify(
    "unreachable",
    c(
      "No study gives that {.arg {aim}}.",
      i = if (aim == "power") {
        "The effect is {first_few(signif(case$effect, 3))} and the alternative is \\
         {.val {pilot$alternative}}."
      },
      i = if (pilot$weight$least > 0) "Under a fixed weight on the predictions, raise {.arg N} too."
    )
  )
}

#' @rdname ipd_power
#' @export
print.rectify_power <- function(x, ...) {
  number <- function(values) format(signif(values, 3L))
  table <- cbind(
    `Labeled (n)` = format_count(x$n),
    `Unlabeled (N)` = format_count(x$N),
    Effect = number(x$effect),
    Power = sprintf("%.3f", x$power),
    Width = number(x$width),
    `Std. Error` = number(x$se),
    `Labels alone` = format_count(x$labels_alone)
  )
  has_test <- !"width" %in% x$given || any(c("effect", "power") %in% x$given)
  table <- table[, has_test | !colnames(table) %in% c("Effect", "Power"), drop = FALSE]
  has_several <- length(x$term) > 1L
  rownames(table) <- rep_len(if (has_several) x$term else "", nrow(table))
  is_long <- has_several && nrow(table) > 20L
  if (is_long) {
    table <- table[worst_entries(x), , drop = FALSE]
  }
  rows <- pilot_rows(x$pilot)
  titles <- c(n = "Labels needed", N = "Unlabeled rows needed", effect = "Detectable effect")
  test <- c(
    sprintf("The test is %s, at level %s.", describe_sides(x$pilot), format(x$pilot$alpha)),
    if (!"effect" %in% c(x$given, x$unknown)) "The effect is the pilot's estimate."
  )
  notes <- c(
    if (has_test) test else sprintf("Widths are of %s%% intervals.", 100 * (1 - x$pilot$alpha)),
    "\"Labels alone\" is how many labels would give that width with no predictions.",
    if (is_long) "Only the term that does worst is shown; tidy() has them all.",
    if (!x$pilot$finite && "n" %in% x$unknown && x$pilot$N > 0 && max(x$n) > rows) {
      sprintf(
        "The pilot has only %s rows. If they are the whole population, pass finite = TRUE.",
        format_count(rows)
      )
    }
  )
  print_plan(c(titles[x$unknown], "Power and width")[[1L]], x$pilot, table, notes)
  invisible(x)
}

#' @param x A result of [ipd_power()].
#' @noRd
aims_at_power <- function(x) {
  !"width" %in% x$given && any(c("effect", "power") %in% x$given)
}

#' In each plan, the position of the term with the least power, or the widest interval
#' @inheritParams aims_at_power
#' @noRd
worst_entries <- function(x) {
  is_by_power <- aims_at_power(x) && !"effect" %in% x$unknown
  shortfall <- matrix(if (is_by_power) -x$power else x$width, length(x$term))
  apply(shortfall, 2L, which.max) + length(x$term) * (seq_len(ncol(shortfall)) - 1L)
}

#' @inheritParams planned_se
#' @noRd
describe_sides <- function(pilot) {
  if (pilot$alternative == "two-sided") {
    "two-sided"
  } else {
    sprintf("one-sided (%s)", pilot$alternative)
  }
}

#' @rdname ipd_power
#' @export
tidy.rectify_power <- function(x, ...) {
  check_no_dots(...)
  data.frame(term = x$term, x[c("n", "N", "effect", "power", "width", "se", "labels_alone")])
}

#' @rdname ipd_power
#' @export
plot.rectify_power <- function(x, ...) {
  check_no_dots(...)
  shows_power <- aims_at_power(x)
  is_own_corpus <- x$pilot$finite && !"N" %in% x$given
  plans <- tidy.rectify_power(x)[worst_entries(x), ]
  rows <- plans$n + plans$N
  panel <- paste0(
    if (length(x$term) > 1L) paste0(plans$term, ": "),
    if (is_own_corpus) paste(format_count(rows), "rows") else paste("N =", format_count(plans$N)),
    if (shows_power) paste0(", effect = ", signif(plans$effect, 3L))
  )
  panel <- factor(panel, unique(panel))
  largest <- min(1.2 * max(x$n, x$labels_alone, na.rm = TRUE), 6 * max(x$n), rows[is_own_corpus])
  n <- seq(max(fewest_labels(x$pilot), min(x$n) / 4), largest, length.out = 150L)
  curves <- lapply(which(!duplicated(panel)), function(k) {
    pilot <- pilot_terms(x$pilot, match(plans$term[k], x$term))
    unlabeled <- if (is_own_corpus) rows[k] - n else plans$N[k]
    value <- function(pilot) {
      if (shows_power) {
        planned_power(pilot, n, unlabeled, plans$effect[k])
      } else {
        planned_width(pilot, n, unlabeled)
      }
    }
    design <- rep(c("With predictions", "Labels alone"), each = length(n))
    y <- c(value(pilot), value(without_predictions(pilot)))
    data.frame(x = n, y = y, design = design, panel = panel[k])
  })
  plot_plan(
    do.call(rbind, curves),
    data.frame(x = plans$n, y = if (shows_power) plans$power else plans$width, panel = panel),
    if (shows_power) "Power" else width_title(x$pilot$alpha)
  )
}
