# Predictions that ipd() makes itself, by cross-fitting a learner on the labels. Each becomes a
# column of the data, so everything later reads it like any other prediction.

#' Add the learner's prediction of the outcome, and of any covariate whose own needs a link
#' @inheritParams fit_ipd
#' @inheritParams ipd
#' @param predicted Named list of character vectors: each predicted covariate's predictions.
#' @return `spec`, with the cross-fitted models as `learned`.
#' @noRd
with_learned_predictions <- function(spec, options, learner, predicted) {
  recalibrates <- options$method %in% c("adaptive", "classical")
  if (is.null(learner) && !recalibrates && any(lengths(predicted) > 1L)) {
    abort_rectify("option", "Method {.val {options$method}} can't use several predictions.")
  }
  if (is.null(learner) && !(recalibrates && length(predicted))) {
    return(spec)
  }
  y <- read_outcome(spec$outcome, spec$data)
  lacking <- function() lacking_true_values(spec, y)
  rows <- quietly(split_labeled(spec, lacking, !is.null(spec$unlabeled)))$labeled
  check_enough_labels(row_count(rows), 2L)
  is_known <- vapply(spec$variables, function(x) !any(x$inputs %in% names(predicted)), NA)
  shared <- c(if (!is.null(learner)) spec$variables[is_known], spec$auxiliary$variables)
  for (name in names(predicted)) {
    target <- learn_covariate(spec, column_expression(name), rows)
    features <- c(lapply(predicted[[name]], column_expression), shared)
    if (!is.null(learner) || length(features) > 1L || needs_link(target, features[[1L]], spec)) {
      spec <- with_cross_fit(spec, learner %||% "glm", target, features)
      spec$predicted[[name]] <- target$column
    }
  }
  if (!is.null(learner) && predicts_outcome(spec)) {
    spec <- with_learned_outcome(spec, options, learner, y, rows, shared, predicted)
  }
  if (!is.null(learner) && !recalibrates) {
    spec$auxiliary <- NULL
  }
  spec
}

#' Only the default weighs the learner against the predictions that it learned from
#' @inheritParams with_learned_predictions
#' @inheritParams labeled_sample
#' @param shared List of expressions; the covariates and auxiliary columns.
#' @noRd
with_learned_outcome <- function(spec, options, learner, y, rows, shared, predicted) {
  rows <- rows_with_value(y, rows)
  outcome <- quietly(model_outcome(spec$outcome, y, rows, options$model))
  columns <- outcome_columns(outcome, y, outcome_outputs(outcome), rows, "data")
  target <- list(outcome = outcome, y = drop(load_columns(columns, rows)), rows = rows)
  target$column <- paste("learner for", outcome$name)
  others <- lapply(unlist(predicted), column_expression)
  spec <- with_cross_fit(spec, learner, target, c(spec$predictions, shared, others))
  prediction <- column_expression(target$column)
  kept <- if ("several" %in% ipd_methods[[options$method]]$honours) spec$predictions
  spec$predictions <- c(kept, list(c(prediction, list(is_learned = TRUE))))
  spec
}

#' A predicted covariate as a learner's target
#'
#' A call such as `factor(x)` needs one of the covariate's `values`, not their mean.
#' @inheritParams fit_ipd
#' @param expression The covariate's column, as an expression.
#' @param rows Row set of the labeled rows.
#' @return A list of its `outcome`, the response `y` in some `rows`, and the name of the `column` to
#'   add.
#' @noRd
learn_covariate <- function(spec, expression, rows) {
  x <- as_values(evaluate(expression, spec$data))
  rows <- rows_with_value(x, rows)
  in_call <- vapply(
    spec$variables,
    function(v) is.call(v$expr) && expression$name %in% v$inputs,
    NA
  )
  is_coded <- any(in_call) && !is.matrix(x) && length(unique(in_rows(x, rows))) <= 10L
  if (is_coded || is.logical(x)) {
    x <- as_category(x)
  }
  target <- list(rows = rows, column = paste("predicted", expression$name))
  if (NCOL(x) == 1L && nlevels(x) <= most_classes) {
    target$outcome <- quietly(learn_outcome(expression, x, rows))
    target$y <- outcome_values(target$outcome, x, rows, "data")
  }
  if (any(in_call) && is.factor(x) && !is.null(target$outcome)) {
    classes <- recode_classes(in_rows(x, rows), target$outcome$classes)
    first <- row_numbers(rows)[match(seq_along(target$outcome$classes), unclass(classes))]
    target$values <- take_rows(spec$data[[expression$name]], first)
  }
  target
}

#' Is a covariate's one prediction on another scale, or in classes of its own?
#' @param target Result of [learn_covariate()].
#' @param prediction An expression.
#' @inheritParams fit_ipd
#' @noRd
needs_link <- function(target, prediction, spec) {
  outcome <- target$outcome
  if (is.null(outcome)) {
    return(FALSE)
  }
  x <- class_values(evaluate(prediction, spec$data), prediction$name)
  rows <- rows_with_value(x, target$rows)
  if (!row_count(rows)) {
    return(FALSE)
  }
  read <- learn_prediction(x, prediction$name, rows, outcome, length(outcome$classes) > 0L)
  !is.null(read$mismatch) || !is.null(target$values) && read$form != "classes"
}

#' Fit one model for each fold without that fold, and add their predictions to the data
#' @inheritParams with_learned_predictions
#' @inheritParams needs_link
#' @param features List of expressions.
#' @noRd
with_cross_fit <- function(spec, learner, target, features) {
  method <- find_learner(learner, is_discreet = FALSE)
  if (is.null(target$outcome)) {
    abort_rectify("predicted", "A covariate with over {most_classes} levels takes one prediction.")
  }
  if (!length(features)) {
    abort_rectify("formula", "A {.arg learner} needs a covariate, prediction or auxiliary column.")
  }
  design <- quietly(design_values(spec))
  trains <- in_rows(design$weights %||% rep(1, nrow(spec$data)), target$rows) > 0
  rows <- row_numbers(target$rows)[trains %in% TRUE]
  read <- function(expression) {
    expression <- fix_constants(expression, spec$data, rows)
    check_row_by_row(expression, spec$data, rows, "for a `learner`")
    values <- as_values(evaluate(expression, spec$data))
    labeled <- `attr<-`(take_rows(values, rows), "source", attr(values, "source"))
    learn_feature(expression, labeled, "feature")$variable
  }
  features <- features[!duplicated(names_of(features))]
  model <- target[intersect(names(target), c("outcome", "column", "values"))]
  model$blueprint <- list(variables = lapply(unname(features), read))
  model$cluster <- spec$columns$cluster
  read_too <- c(list(spec$outcome), spec$variables, spec$by$variables, spec$columns)
  model$tie_breakers <- setdiff(inputs_of(read_too), true_columns(spec))
  clusters <- cluster_names(model, spec$data, "data")[rows]
  sample <- list(
    features = learner_rows(model, spec$data, "data", rows),
    score = tie_breakers(model, frame_rows(spec$data, rows, model$tie_breakers)),
    outcome = take_rows(target$y, trains %in% TRUE),
    weights = unit_weights(design$weights[rows]),
    cluster = clusters
  )
  folds <- assign_folds(sample, learner_folds)
  check_several_clusters(max(folds), spec, "labeled rows")
  sorted <- sorted_rows(sample)
  model$fits <- lapply(seq_len(max(folds)), function(fold) {
    part <- lapply(sample, take_rows, sorted[folds[sorted] != fold])
    fit <- method$fit(part$features, part$outcome, part$weights, target$outcome, FALSE)
    list(learner = method$name, model = fit)
  })
  model$folds <- stats::setNames(folds, clusters)[!duplicated(clusters)]
  spec$data <- with_learned_column(
    spec$data,
    model,
    "data",
    replace(rep(NA, nrow(spec$data)), rows, folds)
  )
  if (is.data.frame(spec$unlabeled)) {
    spec$unlabeled <- with_learned_column(spec$unlabeled, model, "unlabeled_data")
  }
  spec$learned <- c(spec$learned, list(model))
  spec
}

#' The expressions that reach the fit only through a learner
#' @inheritParams fit_ipd
#' @noRd
learner_only_features <- function(spec) {
  if (is.null(spec$learned)) {
    return(list())
  }
  features <- unlist(lapply(spec$learned, function(model) model$blueprint$variables), FALSE)
  others <- names_of(c(spec$variables, spec$predictions, spec$auxiliary$variables))
  as.list(features[!duplicated(names_of(features)) & !names_of(features) %in% others])
}

#' @param model One of a spec's `learned`.
#' @inheritParams column_values
#' @return Each row's cluster as the design names it, or `NULL`.
#' @noRd
cluster_names <- function(model, data, arg) {
  groups <- local_groups(column_values(model$cluster, data, arg, evaluate_any), NULL)
  group_text(groups$cluster)[groups$codes]
}

#' The other columns that the fit reads, as a matrix that sorts rows whose features are equal
#' @inheritParams cluster_names
#' @noRd
tie_breakers <- function(model, data) {
  columns <- Filter(is.atomic, .subset(data, names(data) %in% model$tie_breakers))
  do.call(cbind, as.list(sorting_keys(list(features = lapply(columns, as_values)))))
}

#' The learner's features in some rows. A level that no labeled row has counts as missing.
#' @inheritParams cluster_names
#' @param rows Row set.
#' @noRd
learner_rows <- function(model, data, arg, rows) {
  values <- lapply(model$blueprint$variables, function(variable) {
    x <- in_rows(as_values(evaluate_any(variable, data, arg)), rows)
    feature_values(variable, cast_variable(variable, x, arg))
  })
  assemble_features(model$blueprint, values, row_count(rows))
}

#' Give every row the prediction of one fold's model, so that all rows' predictions are alike
#'
#' A row in a labeled cluster takes that cluster's fold. The others are sorted by their values, so
#' that their order does not matter, and dealt evenly.
#' @inheritParams cluster_names
#' @param known Integer vector of the labeled rows' folds, and `NA` for the others; or `NULL`.
#' @noRd
with_learned_column <- function(data, model, arg, known = NULL) {
  size <- nrow(data)
  features <- learner_rows(model, data, arg, all_rows(data))
  folds <- known %||% rep(NA_integer_, size)
  clusters <- cluster_names(model, data, arg)
  if (length(clusters)) {
    folds[is.na(folds)] <- model$folds[match(clusters[is.na(folds)], names(model$folds))]
  }
  sorted <- sorted_rows(list(features = features, score = tie_breakers(model, data)))
  dealt <- sorted[is.na(folds[sorted])]
  folds[dealt] <- ceiling(length(model$fits) * golden_fractions(seq_along(dealt)))
  classes <- model$outcome$classes
  values <- matrix(0, size, if (length(classes) > 2L) length(classes) else 1L)
  for (fold in unique(folds)) {
    rows <- which(folds == fold)
    values[rows, ] <- predict_learner(model$fits[[fold]], take_rows(features, rows), model$outcome)
  }
  if (model$outcome$type == "factor") {
    values <- `colnames<-`(if (ncol(values) == 1L) cbind(1 - values, values) else values, classes)
  }
  data[[model$column]] <- if (!is.null(model$values)) {
    take_rows(model$values, max.col(values, "first"))
  } else if (ncol(values) == 1L) {
    values[, 1L]
  } else {
    values
  }
  data
}
