#' Check the arguments of [ipd_boot()] that describe the data
#' @inheritParams ipd_boot
#' @inheritParams ipd_study
#' @noRd
boot_study <- function(data, predicted, unlabeled_data, columns, na_action) {
  if (!missing(data) && is_survey_design(data)) {
    abort_rectify(
      "option",
      c(
        "{.fn ipd_boot} can't use a survey design.",
        i = "Pass its data frame, with {.arg weights}, {.arg cluster} and {.arg strata}."
      )
    )
  }
  if (is_partitions(unlabeled_data)) {
    abort_rectify(
      "option",
      "{.fn ipd_boot} needs all rows in memory; it can't use {.fn partitions}."
    )
  }
  is_table <- !missing(data) && inherits(data, "data.table")
  data <- as_plain_frame(data)
  given <- list()
  for (arg in names(columns)) {
    given[[arg]] <- column_argument(columns[[arg]], data, arg)
  }
  cluster <- given$cluster
  if (!is.null(cluster) && !(is.symbol(cluster$expr) && cluster$name %in% names(data))) {
    abort_rectify(
      "cluster",
      "{.arg cluster} must be the name of one column of {.arg data}, so that it can be renumbered."
    )
  }
  list(
    data = data,
    unlabeled = if (!is.null(unlabeled_data)) as_plain_frame(unlabeled_data, "unlabeled_data"),
    predicted = check_predicted(predicted, data),
    columns = given,
    is_table = is_table,
    omits_missing = omits_missing(na_action)
  )
}

#' The rows that count, as the statistic will see them
#' @param study Result of [boot_study()].
#' @return A list of two data frames of all usable rows, `true` and `predicted`, in the second of
#'   which the predictions have the true columns' names; and for each row `is_labeled`, `weights`,
#'   `label_prob`, `cluster` and `strata`, the last three of which may be `NULL`.
#' @noRd
boot_sample <- function(study) {
  predicted <- study$predicted
  data <- join_samples(study)
  values_of <- function(names) {
    lapply(rlang::set_names(unname(names)), function(name) {
      as_values(evaluate_column(as.symbol(name), data, emptyenv()))
    })
  }
  true <- values_of(names(predicted))
  rows <- split_labeled(
    study$data,
    study$columns[["label"]],
    function() Reduce(`|`, lapply(true, is_missing_value)),
    !is.null(study$unlabeled)
  )
  rows$unlabeled <- c(rows$unlabeled, nrow(study$data) + seq_len(NROW(study$unlabeled)))
  column <- function(arg) design_column(study, study$columns[[arg]])
  design <- lapply(rlang::set_names(c("weights", "cluster", "strata")), column)
  needed <- list(
    predictions = values_of(predicted),
    weights = design$weights,
    groups = local_groups(design$cluster, design$strata)
  )
  labeled <- keep_usable_rows(needed, row_numbers(rows$labeled), study, "labeled rows", true)
  unlabeled <- keep_usable_rows(needed, rows$unlabeled, study, "unlabeled rows")
  check_boot_counts(length(labeled$rows), length(unlabeled$rows), names(predicted))

  probability <- if (!is.null(study$columns$label_prob)) {
    read_label_probability(study$columns$label_prob, study$data, labeled$rows)
  }
  kept <- sort(c(labeled$rows, unlabeled$rows))
  is_labeled <- kept %in% labeled$rows
  frames <- rep(list(take_rows(data, kept)), 2L)
  for (name in names(predicted)) {
    prediction <- data[[predicted[[name]]]]
    if (is_labelled(data[[name]]) || is_labelled(prediction)) {
      prediction <- coded_like(prediction, data[[name]])
    }
    pair <- align_prediction(
      frames[[1L]][[name]],
      take_rows(prediction, kept),
      name,
      predicted[[name]],
      is_labeled
    )
    frames[[1L]][[name]] <- pair$true
    frames[[2L]][[name]] <- pair$predicted
  }
  list(
    true = frames[[1L]],
    predicted = frames[[2L]],
    is_labeled = is_labeled,
    weights = as.double(design$weights[kept] %||% rep(1, length(kept))),
    label_prob = if (!is.null(probability)) as.double(probability)[kept],
    cluster = design$cluster[kept],
    strata = design$strata[kept],
    columns = study$columns,
    value_labels = Filter(length, lapply(data, attr, "value_labels")),
    is_table = study$is_table,
    omitted = c(labeled = labeled$omitted, unlabeled = unlabeled$omitted),
    design = c(
      paste("predicted", toString(names(predicted))),
      if (!is.null(design$weights)) "weights",
      if (!is.null(probability)) "labelling probabilities"
    )
  )
}

#' The rows of `data`, then those of `unlabeled_data`, with `NA` for any column that those lack
#' @inheritParams boot_sample
#' @noRd
join_samples <- function(study) {
  data <- study$data
  data <- new_frame(lapply(data, column_with_labels), nrow(data))
  other <- study$unlabeled
  if (is.null(other)) {
    return(data)
  }
  absent <- setdiff(study$predicted, names(other))
  if (length(absent)) {
    abort_missing_columns(absent, names(other), "unlabeled_data")
  }
  join <- function(first, name) {
    second <- column_with_labels(other[[name]])
    if (name %in% names(study$predicted) || all(is.na(second))) {
      return(take_rows(first, c(seq_len(nrow(data)), rep(NA_integer_, nrow(other)))))
    }
    if (is.data.frame(first)) {
      return(rbind(first, second))
    }
    if (!is.list(first)) {
      second <- coded_like(second, first)
    }
    is_text <- function(x) is.character(x) || is.factor(x)
    if (!is_text(first) && !all(is.na(first))) {
      check_same_type(name, as_values(second), NCOL(first), "unlabeled_data")
    }
    join_columns(first, second)
  }
  joined <- Map(
    function(first, name) structure(join(first, name), value_labels = attr(first, "value_labels")),
    data,
    names(data)
  )
  new_frame(joined)
}

#' A column's values in `data` and then in `unlabeled_data`
#' @inheritParams boot_sample
#' @param column Result of [column_argument()].
#' @noRd
design_column <- function(study, column) {
  values <- column_values(column, study$data)
  if (is.null(values) || is.null(study$unlabeled)) {
    return(values)
  }
  join_columns(values, other_column_reader(study, study$unlabeled)(column))
}

#' @param labeled,unlabeled Whole numbers of rows.
#' @param names Character vector of the true columns.
#' @noRd
check_boot_counts <- function(labeled, unlabeled, names) {
  fewest <- 10L
  if (labeled < fewest) {
    abort_rectify(
      "few_labels",
      c(
        "The bootstrap needs {fewest} usable labeled rows, and has {labeled}.",
        i = "A labeled row has {.var {names}}, and a weight above zero."
      )
    )
  }
  if (unlabeled < 2L) {
    abort_rectify(
      "no_unlabeled",
      c(
        "There are fewer than two unlabeled rows, so the predictions have nothing to add.",
        i = "Set {.var {names}} to NA where unknown, or pass {.arg label} or {.arg unlabeled_data}."
      )
    )
  }
}

#' A true column and its prediction, in one type and with one spelling of each class
#' @param true,prediction Vectors or matrices.
#' @param name,prediction_name Strings; their names.
#' @param is_labeled Logical vector.
#' @return A list of the columns `true` and `predicted`.
#' @noRd
align_prediction <- function(true, prediction, name, prediction_name, is_labeled) {
  if (NCOL(true) != NCOL(prediction)) {
    abort_rectify(
      "mismatch",
      "{.var {prediction_name}} has {NCOL(prediction)} column{?s}, so it can't stand in for \\
       {.var {name}}."
    )
  }
  is_text <- is_classes(as_values(true)) || is_classes(as_values(prediction))
  if (!is_text && !(is.logical(true) && !is.matrix(true) && all(prediction %in% 0:1))) {
    return(list(true = true, predicted = prediction))
  }
  labels <- lapply(list(true = true, predicted = prediction), distinct_labels)
  if (is_classes(as_values(true))) {
    check_not_numbers(labels$true$labels, name)
  }
  if (is_classes(as_values(prediction))) {
    check_not_numbers(labels$predicted$labels, prediction_name)
  }
  classes <- observed_classes(labels$true, which(is_labeled))
  if (is.double(prediction) && any(prediction != round(prediction))) {
    abort_rectify(
      "mismatch",
      c(
        "{.var {prediction_name}} holds fractions, but {.var {name}} holds classes.",
        i = "Make {.var {name}} 0 or 1, or turn the prediction into classes."
      )
    )
  }
  used <- observed_classes(labels$predicted)
  unknown <- first_few(used[is.na(match_classes(used, classes))])
  if (length(unknown)) {
    abort_rectify(
      "mismatch",
      c(
        "{.var {prediction_name}} holds {.val {unknown}}, which no labeled row has as \\
         {.var {name}}.",
        i = "Recode it to the values of {.var {name}}, such as {.val {first_few(classes)}}. Any \\
             rule keeps the intervals valid."
      )
    )
  }
  values <- if (is.factor(true)) {
    classes <- order_classes(classes, as_values(true))
    factor(classes, classes, ordered = is.ordered(true))
  } else if (is.character(true)) {
    classes
  } else {
    true[match(classes, labels$true$labels[labels$true$codes])]
  }
  lapply(labels, function(x) values[.subset(match_classes(x$labels, classes), x$codes)])
}
