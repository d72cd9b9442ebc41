#' The rows that count, as the statistic will see them
#' @param design A design, with its `unlabeled` data and the columns that are `predicted`.
#' @return A list of two data frames of all usable rows, `true` and `predicted`, in the second of
#'   which the predictions have the true columns' names; for each row `is_labeled`, `weights` and
#'   perhaps `label_prob`; any `groups`; the counts `omitted`, a `note` and the `design`.
#' @noRd
boot_sample <- function(design) {
  fewest_labels <- 10L
  predicted <- design$predicted
  data <- join_samples(design)
  values_of <- function(names) {
    lapply(rlang::set_names(unname(names)), function(name) {
      class_values(evaluate(column_expression(name), data), name)
    })
  }
  true <- values_of(names(predicted))
  predictions <- values_of(predicted)
  rows <- split_labeled(
    design,
    function() lapply(true, is_missing_value),
    !is.null(design$unlabeled)
  )
  if (!is.null(design$unlabeled)) {
    rows <- drop_repeated_rows(design, rows, predicted, names(predicted))
    rows$unlabeled <- nrow(design$data) + row_numbers(rows$unlabeled)
  }
  sample <- design_values(
    design,
    data,
    read = if (is.null(design$unlabeled)) evaluate else evaluate_new
  )
  labeled <- row_numbers(rows$labeled)
  labeled <- keep_usable_rows(design, sample, c(true, predictions), labeled, "labeled rows")
  unlabeled <- keep_usable_rows(design, sample, predictions, rows$unlabeled, "unlabeled rows")
  check_enough_labels(length(labeled$rows), fewest_labels)
  check_enough_unlabeled(length(unlabeled$rows), names(predicted))
  probability <- read_label_probability(design, labeled$rows)
  for (name in names(predictions)[is.null(probability)]) {
    x <- predictions[[name]]
    sole <- sole_value(x, unlabeled$rows)
    check_prediction_varies(sole, length(unlabeled$rows), in_rows(x, labeled$rows), name)
  }
  frames <- list(true = data, predicted = data)
  for (name in names(predicted)) {
    pair <- align_prediction(data[c(name, predicted[[name]])], labeled$rows, unlabeled$rows)
    frames$true[[name]] <- pair[[1L]]
    frames$predicted[[name]] <- pair[[2L]]
  }
  kept <- sort(c(labeled$rows, unlabeled$rows))
  if (!is.null(sample$groups)) {
    sample$groups$codes <- sample$groups$codes[kept]
  }
  c(
    lapply(frames, take_rows, kept),
    list(
      is_labeled = kept %in% labeled$rows,
      weights = as.double(sample$weights[kept] %||% rep(1, length(kept))),
      label_prob = if (!is.null(probability)) as.double(probability)[kept],
      groups = sample$groups,
      omitted = c(labeled = labeled$omitted, unlabeled = unlabeled$omitted),
      note = c(rows$note, note_unused_fractions(design$survey)),
      design = design
    )
  )
}

#' @param survey A design from the survey package, or `NULL`.
#' @return A sentence, or `NULL`.
#' @noRd
note_unused_fractions <- function(survey) {
  if (!is.null(survey) && any(sampling_fractions(survey)$of_unit > 0)) {
    note <- paste(
      "The bootstrap makes no finite population correction, so its intervals are wider than that",
      "population needs. `ipd()` makes one."
    )
    rlang::inform(note, class = "rectify_message_fpc")
    note
  }
}

#' The rows of `data`, then those of `unlabeled_data`
#' @inheritParams boot_sample
#' @noRd
join_samples <- function(design) {
  other <- design$unlabeled
  cluster <- design$columns$cluster
  if (is_partitions(other)) {
    abort_rectify("option", "{.fn ipd_boot} needs all rows in memory, not in {.fn partitions}.")
  }
  if (is.null(design$survey) && !is.null(cluster) && !identical(cluster$inputs, cluster$name)) {
    abort_rectify(
      "cluster",
      "{.arg cluster} must be the name of one column of {.arg data}, so that it can be renumbered."
    )
  }
  if (is.null(other)) {
    return(design$data)
  }
  roles <- design$columns[intersect(names(design$columns), c("weights", "cluster", "strata"))]
  needed <- c(design$predicted, inputs_of(roles))
  check_has_columns(other, needed, "unlabeled_data")
  other <- other[setdiff(names(other), names(design$predicted))]
  for (name in setdiff(intersect(names(other), names(design$data)), cluster$inputs)) {
    other[[name]] <- respell_like(other[[name]], design$data[[name]])
  }
  join_frames(design$data, other)
}

#' Text in the spelling of another column, where it never uses that spelling itself
#' @param x,model Columns of any kind.
#' @noRd
respell_like <- function(x, model) {
  if (!is.character(model) || !is.character(x) || is.object(x) || is.matrix(x)) {
    return(x)
  }
  is_open <- !x %in% model
  unused <- setdiff(model, x)
  is_valid <- all(utf8::utf8_valid(c(unique(x[is_open]), unused)), na.rm = TRUE)
  if (is_valid) replace(x, is_open, respell(x[is_open], unused)) else x
}

#' A true column and its prediction, in one type and with one spelling of each class
#' @param pair Data frame of the two.
#' @param labeled,unlabeled Integer vectors of rows.
#' @return A list of two columns.
#' @noRd
align_prediction <- function(pair, labeled, unlabeled) {
  names <- names(pair)
  values <- lapply(pair, as_values)
  true <- values[[1L]]
  if (NCOL(true) != NCOL(values[[2L]])) {
    abort_rectify("mismatch", "{.var {names}} must have the same number of columns.")
  }
  has_classes <- if (is.factor(values[[2L]])) {
    !is.numeric(true) || is_zero_one(true)
  } else {
    is.factor(true) &&
      !is.numeric(attr(true, "source")) ||
      is.logical(true) && is_zero_one(values[[2L]])
  }
  if (!has_classes || is.matrix(true)) {
    return(list(
      pair[[1L]],
      cast_column(pair[[2L]], learn_type(plain_column(pair[[1L]])), names[2L], "data")
    ))
  }
  outcome <- learn_outcome(list(name = names[1L]), as_category(true), labeled)
  coded <- lapply(values, recode_classes, outcome$classes, outcome$codes, outcome$is_ordered)
  unknown <- first_few(new_levels(outcome, coded[[2L]], c(labeled, unlabeled)))
  if (length(unknown)) {
    if (is.numeric(values[[2L]]) && any(values[[2L]] %% 1 != 0, na.rm = TRUE)) {
      abort_rectify(
        "mismatch",
        c(
          "{.var {names[2]}} holds fractions, but {.var {names[1]}} holds classes.",
          i = "Make {.var {names[1]}} 0 or 1, or turn the prediction into classes."
        )
      )
    }
    abort_rectify(
      "mismatch",
      c(
        "{.var {names[2]}} holds {.val {unknown}}, which no labeled row has as {.var {names[1]}}.",
        i = "Recode it to the values of {.var {names[1]}}, such as \\
             {.val {first_few(outcome$classes)}}. Any rule keeps the intervals valid."
      )
    )
  }
  type <- replace(learn_type(pair[[1L]]), "levels", list(outcome$classes))
  lapply(coded, function(x) {
    x <- cast_column(feature_values(outcome, x), type, names[1L], "data")
    if (is.logical(true)) x == 1 else x
  })
}
