#' Which rows to label next
#'
#' Gives each row a probability of being labeled, which is higher where a label would narrow the
#' intervals most. Draw the rows with these probabilities, label them, and pass the result's
#' `label_prob` to [ipd()]. The intervals are then valid whether or not the choice was a good one.
#'
#' This is Neyman allocation. A row's probability rises with its leverage on the coefficients, times
#' the likely size of its prediction's error. That size is learned from the labeled rows, as a
#' smooth function of the predictions, the covariates, the auxiliary columns and any in `by`. No
#' unlabeled row gets less than a fifth of the average probability. Rows are drawn one by one, also
#' in clusters.
#'
#' With several terms, it minimises the sum of their variances, each relative to that under random
#' labelling. For means or shares fitted with `by`, it minimises the sum of the groups' variances,
#' so small groups get about as many labels as large ones.
#'
#' @section Labelling in rounds:
#' Leave out `pool` to choose `n` more of the fit's own rows. Those with a label get probability 0.
#' `p$label_prob` is each row's chance over all rounds together. Fit with that, and the new fit can
#' start the next round.
#'
#' A fit without `label_prob` is taken to have labeled its rows at random, within any `strata`, and
#' within its groups if their shares of labeled rows plainly differ.
#'
#' @section Another pool:
#' For new rows, pass them as `pool`, and the probabilities themselves as their `label_prob`. If
#' `pool` is the fit's own data, all its rows share the `n` draws, labeled or not, and
#' `p$label_prob` is `s + (1 - s) * p`, with `s` a row's chance in the earlier rounds.
#'
#' @inheritParams ipd_power
#' @param fit A result of [ipd()]: the pilot, or the fit of the rounds so far. [ipd_power()]
#'   lists the fits that are refused.
#' @param pool A data frame of rows to choose among, with the pilot's predictions, covariates,
#'   auxiliary columns and weights. Their true values are never read.
#'   `NULL` means the unlabeled rows of the fit's `data`.
#' @param n A number: how many labels to draw, on average.
#' @param by Further columns that may predict the size of an error, as `~ confidence`,
#'   `"confidence"` or `confidence`. The pilot's data must have them too.
#' @param x A result of `ipd_choose()`.
#' @param name A string: `"probability"` or `"label_prob"`.
#' @return A numeric vector with a probability for each row of `pool`, or of the fit's `data`,
#'   adding to `n`. Its class, `rectify_choice`, only adds `$label_prob`, `tidy()` for both as a
#'   data frame, a print-out with the gain to expect over labelling at random, and a plot. Subsets
#'   and arithmetic give plain numbers.
#' @seealso [ipd_power()], [ipd_budget()]
#' @examples
#' d <- data.frame(f = rnorm(5000), spread = rexp(5000))
#' truth <- d$f + d$spread * rnorm(5000)
#' d$y <- replace(truth, -sample(5000, 200), NA)
#' fit <- ipd(y - f ~ 1, data = d, model = "mean")
#'
#' for (round in 2:3) {
#'   p <- ipd_choose(fit, n = 200, by = ~spread)
#'   drawn <- runif(5000) < p
#'   d$y[drawn] <- truth[drawn]
#'   d$chance <- p$label_prob
#'   fit <- ipd(y - f ~ 1, data = d, model = "mean", label_prob = chance)
#' }
#' p
#' fit
#' @export
ipd_choose <- function(fit, pool = NULL, n, term = NULL, by = NULL, finite = NULL) {
  fit <- open_pilot(fit)
  check_number(if (!missing(n)) n, "n", 1)
  groups <- if (has_by(fit$options)) planned_shares(fit, term)
  if (!is.null(groups)) {
    fit <- without_groups(fit)
  }
  pilot <- c(read_pilot(fit, if (is.null(groups)) term, finite), list(groups = groups))
  by <- read_by(rlang::enquo(by), names(fit$spec$data))
  choice <- if (is.null(pool)) {
    choose_next_round(fit, pilot, n, by)
  } else {
    choose_in_pool(fit, pilot, as_plain_frame(pool, "pool"), n, by)
  }
  leverage <- in_rows(group_leverage(groups, fit$spec$data, "data"), fit$labeled_rows)
  mass <- pilot$labeled$mass * leverage^2
  variance <- function(chances) {
    sampling <- if (pilot$finite) 0 else sum(mass) * pilot$terms$sampling
    sampling + colSums(mass * (1 / chances - 1) * pilot$labeled$residual^2)
  }
  ratios <- variance(choice$chosen) / variance(choice$random)
  structure(
    choice$probability,
    label_prob = choice$label_prob,
    plan = list(
      width_ratio = sqrt(mean(replace(ratios, is.nan(ratios), 1))),
      signature = choice_signature(choice$probability),
      pilot = pilot
    ),
    class = c("rectify_choice", "numeric")
  )
}

#' @inheritParams error_scales
#' @inheritParams ipd_choose
#' @return A list with each row's `probability` and perhaps `label_prob`, and the chances that the
#'   pilot's labeled rows would have had if `chosen`, and at `random`.
#' @noRd
choose_in_pool <- function(fit, pilot, pool, n, by) {
  rows <- nrow(pool)
  if (n > rows) {
    abort_rectify("argument", "{.arg n} is {n}, but {.arg pool} has only {rows} row{?s}.")
  }
  is_own <- is_own_data(fit, pool)
  if (is_own) {
    learned <- unlist(lapply(fit$spec$learned, `[[`, "column"))
    pool[learned] <- fit$spec$data[learned]
  }
  for (model in fit$spec$learned[!is_own]) {
    pool <- with_learned_column(pool, model, "pool")
  }
  scales <- error_scales(fit, pilot, pool, all_rows(pool), by)
  probability <- allocate_labels(scales$pool, rep(1 / rows, rows), n / rows)
  earlier <- if (is_own) {
    tryCatch(earlier_chances(fit, pilot$groups), rectify_error = function(error) NULL)
  }
  list(
    probability = probability,
    label_prob = if (!is.null(earlier)) earlier + (1 - earlier) * probability,
    chosen = allocate_labels(scales$held_out, pilot$labeled$mass, n / rows),
    random = n / rows
  )
}

#' Has the pool the fit's covariates and predictions, row for row?
#' @inheritParams choose_in_pool
#' @noRd
is_own_data <- function(fit, pool) {
  spec <- fit$spec
  read <- c(
    inputs_of(c(spec$variables, spec$predictions, spec$auxiliary$variables)),
    spec$predicted
  )
  known <- setdiff(intersect(read, names(pool)), names(spec$predicted))
  length(known) > 0L && identical(.subset(pool, known), .subset(spec$data, known))
}

#' A labeled row's `label_prob` counts the chance that it would have had without its label. That
#' comes from the other rows' errors alone, or its own error would bear on its weight.
#' @inheritParams choose_in_pool
#' @return As [choose_in_pool()].
#' @noRd
choose_next_round <- function(fit, pilot, n, by) {
  if (fit$method == "classical") {
    fit <- refit_ipd(fit, finite = TRUE)
  }
  earlier <- earlier_chances(fit, pilot$groups)
  labeled <- row_numbers(fit$labeled_rows)
  open <- fit$unlabeled_rows
  if (n > length(open)) {
    abort_rectify("argument", "{.arg n} is {n}, but only {length(open)} row{?s} lack{?s/} a label.")
  }
  scales <- error_scales(fit, pilot, fit$spec$data, open, by)
  rows <- c(labeled, open)
  rate <- n / length(open)
  mass <- rep(c(0, 1 / length(open)), c(length(labeled), length(open)))
  chances <- replace(
    0 * earlier,
    rows,
    allocate_labels(c(scales$held_out, scales$pool), mass, rate, earlier[rows])
  )
  together <- earlier + (1 - earlier) * chances
  list(
    probability = replace(double(length(earlier)), open, chances[open]),
    label_prob = together,
    chosen = together[labeled],
    random = earlier[labeled] + (1 - earlier[labeled]) * rate
  )
}

#' Each row of `data`'s chance of a label so far, or `NA` if the fit left it out
#' @inheritParams read_pilot
#' @param groups Result of [planned_shares()], or `NULL`.
#' @noRd
earlier_chances <- function(fit, groups) {
  spec <- fit$spec
  labeled <- row_numbers(fit$labeled_rows)
  rows <- c(labeled, fit$unlabeled_rows)
  refuse <- function(...) {
    abort_rectify("pilot", c("Another round can't be added to this fit.", ...))
  }
  if (!is.null(spec$unlabeled) || is.null(fit$unlabeled_rows)) {
    refuse(i = "Put its labeled and unlabeled rows together in {.arg data}, or pass {.arg pool}.")
  }
  given <- read_label_probability(spec, fit$labeled_rows)
  is_labeled <- seq_along(rows) <= length(labeled)
  cells <- if (is.null(given)) labelling_cells(groups, spec$data, rows, is_labeled)
  chances <- if (!is.null(given)) {
    as.double(given)[rows]
  } else if (is.null(cells) && length(fit$labeled_by) && !"the strata" %in% fit$labeled_by) {
    refuse(
      x = "Its labeled rows differ from the rest, so their chances are not known.",
      i = "Fit it with {.arg label_prob}. For a random draw, that is the labeled share of rows."
    )
  } else {
    design <- design_values(spec, spec$data, read = evaluate)$groups
    strata <- design$stratum[design$codes[rows]] %||% integer(length(rows))
    stats::ave(as.double(is_labeled), paste(strata, cells))
  }
  if (!isTRUE(all(chances >= 0 & chances <= 1))) {
    refuse(i = "Its {.arg label_prob} must hold every row's chance, also where there is no label.")
  }
  replace(rep(NA_real_, nrow(spec$data)), rows, chances)
}

#' Probabilities that average `rate`, and with the `earlier` ones rise with `scale` from a floor
#' @param scale Positive numeric vector.
#' @param mass Numeric vector of weights that add to one.
#' @param rate Number.
#' @param earlier Numeric vector.
#' @noRd
allocate_labels <- function(scale, mass, rate, earlier = double(length(scale))) {
  rows <- list(scale = scale, mass = mass, earlier = earlier, rate = rate)
  .Call(ffi_allocate_labels, rows, native_runtime())
}

#' Tells the probabilities as they were made from ones that kept their attributes through a change
#' @param probability Numeric vector.
#' @noRd
choice_signature <- function(probability) {
  c(length(probability), sum(as.double(probability)^2))
}

#' @param x A `rectify_choice`.
#' @return Its plan, or `NULL` if its values were changed.
#' @noRd
choice_plan <- function(x) {
  plan <- attr(x, "plan")
  if (isTRUE(all.equal(plan$signature, choice_signature(x)))) plan
}

#' @rdname ipd_choose
#' @export
`$.rectify_choice` <- function(x, name) {
  if (check_choice(name, "name", c("probability", "label_prob")) == "probability") {
    return(as.double(x))
  }
  if (is.null(choice_plan(x)) || is.null(attr(x, "label_prob"))) {
    abort_rectify(
      "argument",
      c(
        "These rows' chances in the earlier rounds are unknown, or the probabilities were changed.",
        i = "For new rows, {.arg label_prob} is the probabilities themselves.",
        i = "To add a round to the fit's own rows, leave out {.arg pool}."
      )
    )
  }
  attr(x, "label_prob")
}

#' @rdname ipd_choose
#' @export
tidy.rectify_choice <- function(x, ...) {
  check_no_dots(...)
  has_rounds <- !is.null(choice_plan(x)) && !is.null(attr(x, "label_prob"))
  new_frame(c(list(probability = as.double(x)), if (has_rounds) list(label_prob = x$label_prob)))
}

#' The probabilities of the rows that could be drawn
#' @inheritParams choice_plan
#' @noRd
open_probabilities <- function(x) {
  as.double(x)[x > 0]
}

#' @export
Ops.rectify_choice <- function(e1, e2) {
  as.vector(NextMethod())
}

#' @export
Math.rectify_choice <- function(x, ...) {
  as.vector(NextMethod())
}

# dplyr and tibble combine these with other numbers, as numbers.
# nolint start: object_name_linter, object_length_linter.

#' @exportS3Method vctrs::vec_ptype2
vec_ptype2.rectify_choice.double <- function(x, y, ...) double()

#' @exportS3Method vctrs::vec_ptype2
vec_ptype2.double.rectify_choice <- vec_ptype2.rectify_choice.double

#' @exportS3Method vctrs::vec_ptype2
vec_ptype2.rectify_choice.rectify_choice <- vec_ptype2.rectify_choice.double

#' @exportS3Method vctrs::vec_cast
vec_cast.double.rectify_choice <- function(x, to, ...) as.double(x)

# nolint end

#' @rdname ipd_choose
#' @export
print.rectify_choice <- function(x, ...) {
  plan <- choice_plan(x)
  if (is.null(plan)) {
    print(as.double(x), ...)
    return(invisible(x))
  }
  open <- open_probabilities(x)
  spread <- c(stats::quantile(open, names = FALSE), mean(open))
  columns <- c("Least", "25%", "Median", "75%", "Most", "At random")
  title <- sprintf(
    "Probabilities for labelling %s of %s rows",
    format_count(signif(sum(x), 7L)),
    format_count(length(open))
  )
  print_plan(
    title,
    plan$pilot,
    matrix(format(signif(spread, 3L)), 1L, dimnames = list("", columns)),
    c(
      sprintf("Expected width against labelling at random: %.0f%%", 100 * plan$width_ratio),
      if (plan$width_ratio > 0.98) "The pilot shows little or nothing to gain from choosing.",
      sprintf(
        "Label the rows where runif(length(p)) < p, and pass %s to ipd() as label_prob.",
        if (is.null(attr(x, "label_prob"))) "p" else "p$label_prob"
      )
    )
  )
  invisible(x)
}

#' @rdname ipd_choose
#' @export
plot.rectify_choice <- function(x, ...) {
  check_no_dots(...)
  open <- open_probabilities(x)
  share <- seq(0, 1, length.out = 501L)
  curves <- data.frame(
    x = 100 * c(share, 0, 1),
    y = c(stats::quantile(open, share, names = FALSE, type = 1L), rep(mean(open), 2L)),
    design = rep(c("Chosen", "At random"), c(length(share), 2L))
  )
  plot_plan(curves, NULL, "Probability of being labeled", "Percentile of the pool's rows")
}
