#' Predict from a multicalibrated fit
#'
#' Columns and factor levels are matched by name, ignoring the case and padding of levels. Value
#' labels are matched by label, and bare numbers are taken for the codes that the fit saw.
#'
#' @section Missing values and new levels:
#' A level that the fit never saw counts as missing. Where the fit saw missing values in a feature,
#' it has learned their correction. Where it saw none, a missing value is corrected like a typical
#' one: it takes no part in lines and hinges, and follows the larger branch of a tree. A warning
#' gives the number of such rows. The initial prediction itself may not be missing.
#'
#' @param object,x A fit from [mcboost()].
#' @param newdata A data frame with the features and groups, and with the score column if the fit
#'   had one. A fit keeps no rows, so this is always needed.
#' @param iterations How many rounds to apply; 0 gives the initial predictor.
#' @param type `"response"` for probabilities or values, `"class"` for the likeliest class, or
#'   `"rounds"` for how far each round moved each prediction.
#' @param ... Not used; must be empty.
#' @return For `"response"`, a numeric vector, or a matrix with a column for each of three or more
#'   classes. For `"class"`, a factor. For `"rounds"`, a matrix with a column for each round (for
#'   several classes, an array of rows by classes by rounds), which adds up to the calibrated
#'   prediction less the initial one.
#'
#'   `augment()` returns `newdata` with the columns `.initial` and `.fitted`, and with `.resid` if
#'   it has the outcome.
#' @examples
#' set.seed(1)
#' rows <- data.frame(x = rnorm(2000), smoker = rbinom(2000, 1, 0.3))
#' rows$score <- plogis(rows$x)
#' rows$y <- rbinom(2000, 1, plogis(rows$x + rows$smoker))
#' fit <- mcboost(y - score ~ x + smoker, rows)
#'
#' augment(fit, head(rows))
#' predict(fit, head(rows), type = "rounds")
#' @export
predict.rectify_mcboost <- function(object, newdata, iterations = Inf, type = "response", ...) {
  check_no_dots(...)
  check_number(iterations, "iterations", lower = 0, whole = TRUE)
  check_choice(type, "type", c("response", "class", "rounds"))
  rows <- read_new_rows(object, newdata)
  classes <- object$blueprint$outcome$classes
  if (type == "rounds") {
    rounds <- seq_len(min(iterations, count_rounds(object$layer)))
    return(round_effects(predict_rounds(object, rows, c(0, rounds))))
  }
  predictions <- predict_rounds(object, rows, iterations)[[1L]]
  if (type == "response") {
    return(predictions)
  }
  if (is.null(classes)) {
    abort_rectify("argument", "{.code type = \"class\"} needs an outcome with classes.")
  }
  likeliest <- if (is.matrix(predictions)) {
    max.col(predictions, "first")
  } else {
    1L + (predictions > 0.5)
  }
  factor(classes[likeliest], classes)
}

#' @rdname predict.rectify_mcboost
#' @export
augment.rectify_mcboost <- function(x, newdata, ...) {
  check_no_dots(...)
  rows <- read_new_rows(x, newdata)
  added <- stats::setNames(predict_rounds(x, rows, c(0, Inf)), c(".initial", ".fitted"))
  if (all(all.vars(x$blueprint$outcome$expr) %in% names(rows$data))) {
    column <- outcome_column(x$blueprint$outcome$expr, rows$data, baseenv(), "newdata")
    known <- !is.na(column) & nzchar(trimws(column))
    column <- structure(column[known], value_labels = attr(column, "value_labels"))
    outcome <- take_rows(outcome_values(column, x$blueprint$outcome), match_known(known))
    added$.resid <- outcome - added$.fitted
  }
  rows$data[names(added)] <- added
  rows$data
}

#' Each row's position among the known ones, or `NA`
#' @param known Logical vector.
#' @noRd
match_known <- function(known) {
  replace(cumsum(known), !known, NA)
}

#' @param fit Object of class `rectify_mcboost`.
#' @param newdata Data frame.
#' @param arg String; the name of the argument that holds it.
#' @return A list of the plain `data`, its `features` and `groups`, and the `initial` predictions.
#' @noRd
read_new_rows <- function(fit, newdata, arg = "newdata") {
  validate_mcboost(fit)
  rows <- read_new_features(fit$blueprint, newdata, arg)
  rows$initial <- predict_initial(fit$initial, fit$blueprint, rows$data, rows$features, arg)
  rows
}

#' @param blueprint The `blueprint` of [read_boost_data()].
#' @inheritParams read_new_rows
#' @return As [read_new_rows()], without `initial`.
#' @noRd
read_new_features <- function(blueprint, newdata, arg) {
  data <- as_plain_frame(newdata, arg)
  list(
    data = data,
    features = apply_blueprint(blueprint$features, data, arg),
    groups = if (length(blueprint$groups)) apply_blueprint(blueprint$groups, data, arg)
  )
}

#' @inheritParams read_new_rows
#' @param rows Result of [read_new_rows()].
#' @inheritParams replay_layer
#' @return A list with the predictions after each of `rounds`.
#' @noRd
predict_rounds <- function(fit, rows, rounds = Inf) {
  lapply(replay_layer(fit, rows$features, rows$groups, rows$initial, rounds), function(values) {
    if (is.matrix(values)) {
      colnames(values) <- fit$blueprint$outcome$classes
    }
    values
  })
}

#' @param path List of the predictions at the start and after each round.
#' @noRd
round_effects <- function(path) {
  first <- path[[1L]]
  changes <- Map(`-`, path[-1L], path[-length(path)])
  labels <- c(dimnames(first) %||% list(NULL), list(sprintf("round_%d", seq_along(changes))))
  array(as.double(unlist(changes)), c(dim(first) %||% length(first), length(changes)), labels)
}
