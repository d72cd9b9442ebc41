# An *initial predictor* is a list with a `kind` and what that kind needs to predict.

#' @param sample Result of [learn_sample()].
#' @param init,learner As in [mcboost()].
#' @return A list of the `predictor` and its `values` on the rows, and the flag `is_cross_fitted`
#'   if those are out of fold because it was fitted to these rows.
#' @noRd
fit_initial <- function(sample, init, learner) {
  outcome <- sample$blueprint$outcome
  given <- c(
    "a prediction in `formula`" = !is.null(sample$score),
    "`init`" = !is.null(init),
    "`learner`" = !is.null(learner)
  )
  if (sum(given) > 1L) {
    abort_rectify("argument", "Give one initial predictor, not {names(given)[given]}.")
  }
  if (!is.null(sample$score)) {
    return(list(predictor = list(kind = "score"), values = sample$score))
  }
  if (!is.null(learner)) {
    return(c(fit_learner(learner, sample, outcome), is_cross_fitted = TRUE))
  }
  if (!is.null(init) && !is.function(init)) {
    return(adopt_model(init, sample))
  }
  predictor <- if (is.null(init)) {
    list(kind = "constant", mean = outcome$mean)
  } else {
    list(kind = "function", model = init, input_types = model_input_types(init, sample))
  }
  list(predictor = predictor, values = predict_initial(predictor, sample$blueprint, sample, "data"))
}

#' @param predictor An initial predictor.
#' @inheritParams read_sample
#' @param rows Result of [read_new_features()].
#' @param arg String; the name of the argument that holds them.
#' @noRd
predict_initial <- function(predictor, blueprint, rows, arg) {
  outcome <- blueprint$outcome
  count <- nrow(rows$features)
  if (count == 0L) {
    return(constant_predictions(outcome$mean, 0L))
  }
  switch(
    predictor$kind,
    score = score_values(blueprint$score, rows$data, outcome, arg),
    constant = constant_predictions(predictor$mean, count),
    learner = predict_learner(predictor, rows$features, outcome),
    checked_predictions(predict_model(predictor, rows$data, arg), count, outcome, "init")
  )
}

#' @param score The `score` of a blueprint.
#' @inheritParams evaluate
#' @inheritParams learn_prediction
#' @noRd
score_values <- function(score, data, outcome, arg) {
  x <- evaluate_new(score, data, arg)
  x <- if (is.null(score[["type"]])) class_values(x, score$name) else cast_variable(score, x, arg)
  values <- prediction_values(x, score$name, outcome, abstentions = score$abstentions)
  if (is.factor(x)) `attr<-`(values, "abstentions", NULL) else values
}

#' @param mean Numeric vector with an entry for each output.
#' @param rows Integer.
#' @noRd
constant_predictions <- function(mean, rows) {
  if (length(mean) == 1L) rep(mean, rows) else matrix(rep(mean, each = rows), rows, length(mean))
}

#' @param code Expression that predicts, evaluated lazily.
#' @param rows Integer; how many predictions are due.
#' @inheritParams learn_prediction
#' @param arg String; the argument that holds the user's code.
#' @noRd
checked_predictions <- function(code, rows, outcome, arg) {
  values <- run_user_code(code, arg)
  if (is.data.frame(values)) {
    values <- if (length(values) == 1L) values[[1L]] else as.matrix(values)
  }
  if (!is_column(values, rows)) {
    abort_rectify(
      "prediction",
      c(
        "{.arg {arg}} must give a prediction for each of the {rows} rows.",
        x = "It gave {describe_object(values)}."
      )
    )
  }
  name <- paste0(arg, "(newdata)")
  `attr<-`(prediction_values(class_values(values, name), name, outcome), "abstentions", NULL)
}

#' Find out how to ask a fitted model for predictions on the outcome's scale
#' @param model Any object with a `predict()` method.
#' @inheritParams fit_initial
#' @return As [fit_initial()].
#' @noRd
adopt_model <- function(model, sample) {
  outcome <- sample$blueprint$outcome
  if (!is.null(outcome$horizon) && inherits(model, c("coxph", "survreg"))) {
    abort_not_risks("init", outcome)
  }
  predictor <- list(
    kind = "model",
    model = with_portable_terms(model, names(sample$data)),
    package = model_package(model),
    input_types = model_input_types(model, sample)
  )
  if (inherits(model, "glm") && length(outcome$classes) == 2L && is.factor(model$model[[1L]])) {
    failure <- levels(model$model[[1L]])[1L]
    predictor$is_complement <- identical(match_classes(failure, outcome$classes), 2L)
  }
  for_classes <- length(outcome$classes) > 0L && !inherits(model, "glm")
  failures <- list()
  for (type in c(if (for_classes) c("prob", "probs"), "response", if (for_classes) "raw", NA)) {
    predictor$type <- type
    values <- tryCatch(
      predict_initial(predictor, sample$blueprint, sample, "data"),
      rectify_error = identity
    )
    if (!inherits(values, "error")) {
      out_of_bag <- own_out_of_bag(model, sample)
      return(list(
        predictor = without_model_rows(predictor, sample),
        values = out_of_bag %||% values,
        is_cross_fitted = !is.null(out_of_bag)
      ))
    }
    failures <- c(failures, list(values))
  }
  # Predictions that came back unusable tell more than a type that the method does not know.
  stop(Find(function(e) !inherits(e, "rectify_error_user"), failures, nomatch = values))
}

#' The package that has a model's `predict()` method, or `NULL`
#' @inheritParams adopt_model
#' @noRd
model_package <- function(model) {
  methods <- lapply(class(model), function(class) utils::getS3method("predict", class, TRUE))
  method <- Find(Negate(is.null), methods)
  if (is.null(method) && !isS4(model)) {
    abort_argument(model, "init", "a function of new data, or a model with a predict() method")
  }
  home <- if (!is.null(method)) topenv(environment(method))
  if (isNamespace(home)) unname(getNamespaceName(home))
}

#' A model whose formula finds its functions in any process
#' @inheritParams adopt_model
#' @param columns Character vector of the data's names.
#' @noRd
with_portable_terms <- function(model, columns) {
  terms <- if (is.list(model)) model[["terms"]]
  if (inherits(terms, "terms")) {
    used <- list(stats::delete.response(terms), attr(terms, "predvars"), model[["call"]]$offset)
    response <- all.vars(attr(terms, "variables"))[attr(terms, "response")]
    env <- portable_environment(used, environment(terms) %||% globalenv(), c(columns, response))
    environment(model$terms) <- env
  }
  model
}

#' The types of the columns that a model reads, since many take a factor's levels by position
#'
#' If it does not tell which those are, they are taken to be the features.
#' @inheritParams adopt_model
#' @noRd
model_input_types <- function(model, sample) {
  is_forest <- inherits(model, "ranger")
  named <- if (is_forest) {
    model$forest$independent.variable.names
  } else if (is.list(model)) {
    all.vars(model[["terms"]])
  }
  if (!length(named)) {
    variables <- c(sample$blueprint$features$variables, sample$blueprint$groups$variables)
    named <- inputs_of(variables)
  }
  named <- setdiff(intersect(named, names(sample$data)), sample$blueprint$outcome$inputs)
  columns <- Filter(function(x) is.object(x) || is.character(x), .subset(sample$data, named))
  columns <- Filter(is.atomic, columns)
  if (is_forest) {
    columns <- Map(as_forest_input, columns, names(columns), list(model$forest))
  }
  lapply(columns, learn_type)
}

#' A column with the levels that a ranger forest was grown on, which it seldom records
#' @param x Vector.
#' @param name String; the column's name.
#' @param forest The `forest` of a ranger model.
#' @noRd
as_forest_input <- function(x, name, forest) {
  if (!is.character(x) && !is.factor(x)) {
    return(x)
  }
  if (length(forest$covariate.levels[[name]])) {
    return(factor(NULL, forest$covariate.levels[[name]]))
  }
  x <- as.factor(x)
  j <- match(name, forest$independent.variable.names)
  is_split <- unlist(lapply(forest$child.nodeIDs, `[[`, 1L)) > 0
  splits <- unlist(forest$split.values)[is_split & unlist(forest$split.varIDs) == j - 1L]
  if (forest$is.ordered[j] && any(splits > nlevels(x))) {
    abort_rectify(
      "type",
      c(
        "{.arg init} was grown on more levels of {.var {name}} than {.arg data} has.",
        i = "It takes levels by position. Make the column a factor with all of them, in order."
      )
    )
  }
  x
}

#' A ranger forest's out-of-bag predictions, if these are the rows that it was grown on
#'
#' They are when they give the very error that the forest recorded.
#' @inheritParams adopt_model
#' @noRd
own_out_of_bag <- function(model, sample) {
  y <- sample$outcome
  values <- if (inherits(model, "ranger")) {
    tryCatch(
      checked_predictions(model$predictions, NROW(y), sample$blueprint$outcome, "init"),
      rectify_error = function(error) NULL
    )
  }
  if (!is.null(values)) {
    errors <- if (is.matrix(y)) 1 - rowSums(y * values) else y - values
    if (isTRUE(all.equal(mean(errors^2), model$prediction.error))) values
  }
}

#' @param predictor A list of a `model` or function and its `input_types`; for a model also its
#'   `package`, the `type` to ask for, and `is_complement`: does it predict the first class?
#' @inheritParams evaluate
#' @noRd
predict_model <- function(predictor, data, arg) {
  model <- predictor$model
  data <- cast_columns(data, predictor$input_types, arg)
  if (predictor$kind == "function") {
    return(model(data))
  }
  if (!is.null(predictor$package)) {
    need_package(predictor$package, "to use the initial model")
  }
  predict <- if (isS4(model)) get("predict", globalenv()) else stats::predict
  arguments <- c(
    if (!is.na(predictor$type)) list(type = predictor$type),
    if (inherits(model, "ranger")) forest_options(),
    if (inherits(model, "svm")) list(probability = isTRUE(model$compprob))
  )
  values <- do.call(function(...) predict(model, data, ...), as.list(arguments))
  if (is.list(values) && !is.data.frame(values)) {
    values <- values$predictions %||% values$posterior %||% values
  }
  values <- attr(values, "probabilities") %||% values
  if (isTRUE(predictor$is_complement)) {
    values <- 1 - values
  }
  # Some methods drop the matrix of class probabilities to a vector when there is one row.
  if (nrow(data) == 1L && is.numeric(values) && is.null(dim(values))) t(values) else values
}
