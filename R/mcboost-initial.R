# An initial predictor is a list with a `kind` and what that kind needs to predict.

#' @param input Result of [read_boost_data()].
#' @param init,learner As in [mcboost()].
#' @return A list of the `predictor` and its `values` on the rows, out of fold where it was fitted.
#' @noRd
fit_initial <- function(input, init, learner) {
  description <- input$blueprint$outcome
  given <- c(
    "a prediction in `formula`" = !is.null(input$score),
    "`init`" = !is.null(init),
    "`learner`" = !is.null(learner)
  )
  if (sum(given) > 1L) {
    abort_rectify("argument", "Give one initial predictor, not {names(given)[given]}.")
  }
  if (!is.null(input$score)) {
    return(list(predictor = list(kind = "score"), values = input$score))
  }
  if (!is.null(learner)) {
    return(fit_learner(learner, input, description))
  }
  if (is.null(init)) {
    predictor <- list(kind = "constant", mean = weighted_means(input$outcome, input$weights))
  } else if (is.function(init)) {
    predictor <- list(kind = "function", model = init)
  } else {
    adopted <- adopt_model(init, input$data, description)
    adopted$values <- own_out_of_bag(init, input$outcome, description) %||% adopted$values
    return(adopted)
  }
  values <- predict_initial(predictor, input$blueprint, input$data, input$features, "data")
  list(predictor = predictor, values = values)
}

#' @param predictor An initial predictor.
#' @param blueprint The `blueprint` of [read_boost_data()].
#' @param data Plain data frame.
#' @param features Its features.
#' @param arg String; the name of the argument that holds `data`.
#' @noRd
predict_initial <- function(predictor, blueprint, data, features, arg) {
  description <- blueprint$outcome
  rows <- nrow(features)
  if (rows == 0L) {
    return(constant_predictions(numeric(count_outputs(description)), 0L))
  }
  switch(
    predictor$kind,
    score = score_values(
      evaluate_column(blueprint$score$expr, data, baseenv(), arg),
      blueprint$score$name,
      description
    ),
    constant = prediction_values(constant_predictions(predictor$mean, rows), description, "mean"),
    `function` = checked_predictions(predictor$model(data), rows, description, "`init`"),
    model = checked_predictions(predict_model(predictor, data), rows, description, "`init`"),
    learner = predict_learner(predictor, features, description),
    abort_malformed("initial")
  )
}

#' @param description Description of the outcome.
#' @noRd
count_outputs <- function(description) {
  if (description$type == "multiclass") length(description$classes) else 1L
}

#' @param mean Numeric vector with an entry for each output.
#' @param rows Integer.
#' @noRd
constant_predictions <- function(mean, rows) {
  if (length(mean) == 1L) rep(mean, rows) else matrix(rep(mean, each = rows), rows, length(mean))
}

#' Run the user's code, and blame it by name if it fails
#' @param code Expression, evaluated lazily.
#' @param who String that names the code.
#' @noRd
run_user_code <- function(code, who) {
  withCallingHandlers(code, error = function(error) {
    if (!inherits(error, "rectify_error")) abort_rectify("user", "{who} failed.", parent = error)
  })
}

#' @param code Expression that predicts, evaluated lazily.
#' @param rows Integer; how many predictions are due.
#' @inheritParams count_outputs
#' @inheritParams run_user_code
#' @noRd
checked_predictions <- function(code, rows, description, who) {
  values <- run_user_code(code, who)
  if (!(is.atomic(values) || is.data.frame(values)) || NROW(values) != rows) {
    abort_rectify(
      "prediction",
      c(
        "{who} must give a prediction for each of the {rows} rows.",
        x = "It gave a {class(values)[1]} of length {NROW(values)}."
      )
    )
  }
  prediction_values(values, description, paste("prediction of", who))
}

#' Find out how to ask a fitted model for predictions on the outcome's scale
#' @param model Any object with a `predict()` method.
#' @inheritParams predict_initial
#' @inheritParams count_outputs
#' @return As [fit_initial()].
#' @noRd
adopt_model <- function(model, data, description) {
  methods <- lapply(class(model), function(class) utils::getS3method("predict", class, TRUE))
  method <- Find(Negate(is.null), methods)
  if (is.null(method) && !isS4(model)) {
    abort_argument(model, "init", "a function of new data, or a model with a predict() method")
  }
  home <- if (!is.null(method)) topenv(environment(method))
  predictor <- list(kind = "model", model = model)
  if (isNamespace(home)) {
    predictor$package <- unname(getNamespaceName(home))
  }
  if (inherits(model, "glm") && description$type == "binary" && is.factor(model$model[[1L]])) {
    failure <- trim_label(levels(model$model[[1L]])[1L])
    predictor$is_complement <- identical(match_classes(failure, description$classes), 2L)
  }
  for_classes <- description$type != "continuous" && !inherits(model, "glm")
  failures <- list()
  for (type in c(if (for_classes) c("prob", "probs"), "response", NA)) {
    predictor$type <- type
    values <- tryCatch(
      checked_predictions(predict_model(predictor, data), nrow(data), description, "`init`"),
      rectify_error = identity
    )
    if (!inherits(values, "error")) {
      return(list(predictor = predictor, values = values))
    }
    failures <- c(failures, list(values))
  }
  # Predictions that came back unusable say more than a type that the method does not know.
  stop(Find(function(e) !inherits(e, "rectify_error_user"), failures, nomatch = values))
}

#' A ranger forest's out-of-bag predictions, if these are the rows that it was grown on
#'
#' They are when they give the very error that the forest recorded.
#' @inheritParams adopt_model
#' @param outcome The outcome's values.
#' @noRd
own_out_of_bag <- function(model, outcome, description) {
  if (!inherits(model, "ranger") || NROW(model$predictions) != NROW(outcome)) {
    return(NULL)
  }
  values <- tryCatch(
    prediction_values(model$predictions, description, "prediction"),
    rectify_error = function(error) NULL
  )
  if (!is.null(values)) {
    errors <- if (is.matrix(outcome)) 1 - rowSums(outcome * values) else outcome - values
    if (isTRUE(all.equal(mean(errors^2), model$prediction.error))) values
  }
}

#' @param predictor A list of `model`, and perhaps its `package`, the `type` to ask for, and
#'   `is_complement`: does it predict the class that is not modelled?
#' @inheritParams predict_initial
#' @noRd
predict_model <- function(predictor, data) {
  if (!is.null(predictor$package)) {
    need_package(predictor$package, "to use the initial model")
  }
  predict <- if (isS4(predictor$model)) get("predict", globalenv()) else stats::predict
  values <- if (is.na(predictor$type)) {
    predict(predictor$model, data)
  } else {
    predict(predictor$model, data, type = predictor$type)
  }
  if (is.list(values) && !is.data.frame(values)) {
    values <- values$predictions %||% values$posterior %||% values
  }
  if (isTRUE(predictor$is_complement)) {
    values <- 1 - values
  }
  # Some methods drop the matrix of class probabilities to a vector when there is one row.
  if (nrow(data) == 1L && is.numeric(values) && is.null(dim(values))) t(values) else values
}
