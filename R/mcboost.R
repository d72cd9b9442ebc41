#' Calibrate a predictor on every subgroup
#'
#' A score can be right on average and still run high for one group and low for another.
#' `mcboost()` looks for any function of the features that predicts the score's errors, corrects the
#' score by it, and repeats until none is left. The result is multicalibrated: it is unbiased in
#' every group that the *auditor*, the regression of the errors on the features, can describe, at
#' every level of the prediction.
#'
#' @section The initial predictor:
#' Give at most one of these; with none, boosting starts from the outcome's mean.
#' * A column of stored scores, as in `y - score ~ x`. For classes it holds probabilities or class
#'   labels; for more than two, a matrix such as `cbind(a, b, c)`, whose columns are matched to the
#'   classes by name, or else taken in the classes' order.
#' * `init`, a model fitted elsewhere. Calibrate it on rows that it was not fitted to: its errors
#'   on its own rows are too small. (A ranger forest given its own rows is audited out of bag.)
#' * `learner`, a model that is fitted here on the features and audited on its out-of-fold
#'   predictions.
#'
#' @section The default:
#' Each round takes a Newton step on the logit scale (for a continuous outcome, its own scale).
#' `auditor = "auto"` runs these in turn, each for as long as held-out loss improves, which may be
#' no rounds at all:
#' 1. Adaptive regression splines: a ridge regression on the score, the features and the groups,
#'    with empirical Bayes penalties, to which a search adds hinges, steps and products of up to
#'    three features. All of this counts as one round.
#' 2. Random effects for the intersections of `groups`, and for factors with many levels.
#' 3. Gradient-boosted trees, each on half of the features. The first five also see the current
#'    prediction.
#'
#' The splines and the trees are averaged over the cross-validation fits, which lowers their
#' variance. With fewer than four such fits, a fit to all rows joins the average. The held-out loss
#' is that of the single fits.
#'
#' A `learner`'s out-of-fold predictions are calibrated by themselves first, and then the features
#' are audited without them, since the two together would leak the held-out outcomes. With more than
#' six classes, each is audited on its own score and on the five others, at most, that best predict
#' its errors.
#'
#' No random numbers are drawn, except by a forest and by `sampling`. Apart from those, the order of
#' the rows changes nothing.
#'
#' @section The published rules:
#' `update = "additive"` or `"multiplicative"`, with `validation = FALSE`, is the algorithm of
#' Hebert-Johnson et al. (2018) and Kim et al. (2019). Each round fits the auditor c to the
#' residuals p - y on all rows and within each bucket, and takes the set where the mean of
#' c(x) (p - y) is largest. It stops if that is below `tolerance`. Otherwise p becomes
#' p - eta c(x), or p exp(-eta c(x)), within the set, clipped to \[0, 1\]. A continuous outcome is
#' first mapped to \[0, 1\] by its range. With `validation = FALSE`, the fit also stops, and returns
#' to its best round, if the loss rises again by a tenth of what it had fallen.
#'
#' @section Censored outcomes:
#' `survival::Surv(time, status) - risk ~ x` with `horizon = 5` is about the risk of an event by
#' time 5. Keep every row. Censoring may depend on the features, the groups, the score and the
#' treatment, but given those it must be unrelated to the event.
#'
#' Two proportional hazards models, additive and smooth in those variables, give each row's chance
#' G(t) of being uncensored at t, and its risk Q(t) if it is free of the event at t. A row that
#' leaves at time T with the outcome Y has the weight W = 1 / G(T), or 0 if it was censored before
#' the horizon. A `learner` is fitted with these weights. The boosting loop and every mean, bias and
#' test use all rows, with the pseudo-outcome
#' \deqn{Q(0) + \int_0^T dQ(t) / G(t) + W (Y - Q(T)),}
#' which is unbiased if either model is right. With no variables its mean is the Kaplan-Meier risk;
#' in a small group the mean can fall outside \[0, 1\]. Standard errors take the two models as
#' known. Censoring that depends on a product of features which also drives the event leaves some
#' bias.
#'
#' For n rows, G is kept above 5 / (sqrt(n) log n) (Gruber et al. 2022), or above its mean if that
#' is less. There is a warning if G is below 0.05 for over 5% of rows. Each data set, and each arm,
#' gets its own models. Delayed entry and interval censoring are refused. With competing risks, give
#' the rows that end in another cause a time past the horizon.
#'
#' @section Sharing a fit:
#' A fit can be saved with [saveRDS()] and given to someone who wants to
#' [predict()][predict.rectify_mcboost] or [transport()] with it. It keeps no rows, and the line
#' "Embedded" of `print()` says which model it holds.
#' * The calibration holds coefficients, cut points, the names of all factor levels, and means by
#'   group. No level or cell of fewer than five rows gets a correction of its own. If a group's
#'   rare levels hold fewer than five rows in all, `summary()` counts them with the commonest.
#' * `learner = "glm"` and `"forest"` pool levels of fewer than five rows. The forest has 200 trees,
#'   each grown on 15% of the rows (at least 30) until its nodes hold 40 or fewer, and no leaf has
#'   fewer than five. So it fits its own rows little better than others.
#' * An `lm()`, `glm()` or ranger forest given as `init` loses its data, residuals and other values
#'   for each row. Its coefficients or leaves stay as you fitted them, and may reveal the outcome
#'   of a row that is alone in its level or leaf.
#' * Any other model loses such parts where its predictions stay the same, but may hold more. A
#'   function given as `init`, `learner` or `auditor` is embedded with whatever it holds. Share
#'   these fits only as you would the data.
#'
#' None of this is a formal guarantee of privacy: five rows can share one outcome, and a cut point
#' lies between two rows' values. As with any R model, predicting evaluates the fit's formula, so
#' load fits only from sources that you trust.
#'
#' @section Limits:
#' At least 10 rows; at most 2,000 features, 20 grouping variables, 100 classes and 100 buckets.
#'
#' @param formula `outcome - score ~ features`, or `outcome ~ features`. The outcome is binary
#'   (0/1, logical or two classes, of which the second is modelled), continuous, or a factor or text
#'   with more classes. Features may be numbers, dates, factors or text, and may be missing; see
#'   [rectify_data]. `.` stands for every column with no other role. There is no need to write
#'   interactions.
#' @param data A data frame, or a design from [survey::svydesign()], whose weights and first-stage
#'   clusters are used.
#' @param init A fitted model with a `predict()` method, or a `function(newdata)` that returns
#'   predictions on the outcome's scale.
#' @param learner `"forest"` (needs ranger), `"glm"` (main effects), or a `function(x, y, weights)`
#'   that returns a `function(x)`. Here `x` is a data frame of the features, and `y` is numeric (0/1
#'   for two classes) or a factor.
#' @param auditor `"auto"`; `"ridge"`, which is linear in the score and features; `"tree"`;
#'   `"groups"`, for the levels of `groups` and their intersections, up to three at a time; or a
#'   `function(x, residual, weights)` that returns a `function(x)`, where `x` is a data frame of the
#'   features and `residual` is the prediction less the outcome.
#' @param groups The groups that matter most, as `~ sex + race` or `c("sex", "race")`. They are
#'   shrunk less than other features, and [summary()][summary.rectify_mcboost] reports their bias.
#' @param weights Sampling weights, as `~w`, `"w"` or `w`. Their scale does not matter, and rows of
#'   weight zero are left out.
#' @param cluster A column, named in the same way, that marks dependent rows such as a patient's
#'   visits. A cluster is never split between folds.
#' @param ... Not used; must be empty.
#' @param horizon For an outcome written as `survival::Surv(time, status)`, the time by which an
#'   event counts, in the unit of the times. Scores and predictions are risks by then. The status
#'   is 0 and 1, logical, or a comparison such as `status == "Dead"`.
#' @param na_action A string. `"na.fail"` refuses rows with a missing value, and `"na.omit"` drops
#'   and reports them. Features and groups may always be missing.
#' @param max_iter The most rounds. The default is 500 under link updates, 100 under the published
#'   ones, and 5 with `sampling = "split"`.
#' @param eta The share of each step that is taken. The default is 1, except that link updates take
#'   0.15 of a tree's step and 0.3 of a function's.
#' @param tolerance An auditor stops once the mean product of its correction and the residuals is
#'   below this: by default 1e-7 under link updates, and 1e-4 under the published ones.
#' @param num_buckets Also audit within this many equal ranges of the prediction.
#' @param rebucket Should buckets follow the current prediction rather than the initial one?
#' @param update `"link"`, `"additive"` or `"multiplicative"`.
#' @param validation `TRUE` holds out fifths of the data in turn until about 6,000 rows have been
#'   held out. A number asks for that many folds, all used. `FALSE` stops on `tolerance` and
#'   `max_iter` alone.
#' @param sampling `"none"` shows every round all rows, `"split"` gives each of the `max_iter`
#'   rounds a fresh part of them, and `"bootstrap"` draws a new sample each round.
#' @return An object of class `rectify_mcboost`; see [predict.rectify_mcboost()],
#'   [summary.rectify_mcboost()] and [transport()].
#' @references
#' Gruber, Phillips, Lee and van der Laan (2022). Data-adaptive selection of the propensity score
#' truncation level for inverse-probability-weighted and targeted maximum likelihood estimators of
#' marginal point treatment effects. *American Journal of Epidemiology*, 191, 1640-1651.
#'
#' Hebert-Johnson, Kim, Reingold and Rothblum (2018). Multicalibration: calibration for the
#' (computationally-identifiable) masses. *International Conference on Machine Learning*.
#'
#' Kim, Ghorbani and Zou (2019). Multiaccuracy: black-box post-processing for fairness in
#' classification. *AAAI/ACM Conference on AI, Ethics, and Society*.
#' @seealso [audit_calibration()] to test a score without changing it, and
#'   `vignette("multicalibration")`.
#' @examples
#' set.seed(1)
#' draw <- function(n) {
#'   rows <- data.frame(x = rnorm(n), region = sample(c("north", "south", "west"), n, TRUE))
#'   rows$score <- plogis(1.5 * rows$x)
#'   rows$y <- rbinom(n, 1, plogis(rows$x + (rows$region == "west")))
#'   rows
#' }
#' fit <- mcboost(y - score ~ x, draw(3000), groups = ~region)
#' fit
#' summary(fit, draw(3000))
#'
#' # The published multi-accuracy rule
#' mcboost(y - score ~ x + region, draw(3000),
#'   auditor = "ridge", update = "multiplicative", validation = FALSE
#' )
#' @export
mcboost <- function(
  formula,
  data,
  init = NULL,
  learner = NULL,
  auditor,
  groups = NULL,
  weights = NULL,
  cluster = NULL,
  ...,
  horizon = NULL,
  na_action = "na.fail",
  max_iter,
  eta,
  tolerance,
  num_buckets,
  rebucket,
  update,
  validation,
  sampling
) {
  check_no_dots(...)
  settings <- do.call(boost_settings, mget(names(formals(boost_settings))), quote = TRUE)
  design <- new_design(data, quote_arguments(c("weights", "cluster")), na_action)
  groups <- rlang::enquo(groups)
  with_progress("Calibrating", {
    sample <- learn_sample(formula, design, groups, horizon = horizon)
    fit_mcboost(sample, init, learner, settings)$fit
  })
}
# transport() and multi_cate() take the same options, so their defaults are kept in one place.
formals(mcboost)[names(formals(boost_settings))] <- as.list(formals(boost_settings))

#' Predict from a multicalibrated fit
#'
#' Columns and their levels are matched by name, as [rectify_data] describes.
#'
#' @section Missing values and new levels:
#' A level that the fit never saw counts as missing. Where the fit saw missing values in a feature,
#' it has learned their correction. Where it saw none, a missing value is corrected like a typical
#' one: it adds nothing to a regression term, and follows the larger branch of a tree. A warning
#' gives the number of such rows. The initial prediction itself may not be missing.
#'
#' @param object,x A fit from [mcboost()].
#' @param newdata A data frame with the features and groups, and with the score column if the fit
#'   had one. A fit keeps no rows, so this is always needed.
#' @param new_data Another name for `newdata`, as in tidymodels.
#' @param iterations How many rounds to apply; 0 gives the initial predictor.
#' @param type `"response"` for probabilities or values, `"class"` for the likeliest class, or
#'   `"rounds"` for how far each round moved each prediction. `"prob"`, for classes, and
#'   `"numeric"`, for a continuous outcome, lay the predictions out as tidymodels does.
#' @param ... Not used; must be empty.
#' @return For `"response"`, a numeric vector, or a matrix with a column for each of three or more
#'   classes. For `"class"`, a factor. For `"rounds"`, a matrix with a column for each round (for
#'   several classes, an array of rows by classes by rounds), which adds up to the calibrated
#'   prediction less the initial one. For `"prob"`, a data frame with a column for each class, such
#'   as `.pred_yes`, and for `"numeric"` one with the column `.pred`.
#'
#'   `augment()` returns `newdata` with the columns `.initial` and `.fitted`, and with `.resid` if
#'   it has the outcome. For a censored outcome that is the pseudo-outcome less the prediction, so
#'   it depends on the other rows of `newdata`, and is `NA` if their follow-up ends before the
#'   horizon.
#' @examples
#' set.seed(1)
#' rows <- data.frame(x = rnorm(2000), smoker = rbinom(2000, 1, 0.3))
#' rows$score <- plogis(rows$x)
#' rows$y <- rbinom(2000, 1, plogis(rows$x + rows$smoker))
#' fit <- mcboost(y - score ~ x + smoker, rows)
#'
#' augment(fit, head(rows))
#' predict(fit, new_data = head(rows), type = "prob")
#' predict(fit, head(rows), type = "rounds")
#' @export
predict.rectify_mcboost <- function(
  object,
  newdata,
  iterations = Inf,
  type = "response",
  ...,
  new_data
) {
  check_no_dots(...)
  check_number(iterations, "iterations", lower = 0, whole = TRUE)
  check_choice(type, "type", c("response", "class", "prob", "numeric", "rounds"))
  fit <- open_fit(object)
  rows <- read_given_rows(fit, newdata, new_data)
  classes <- fit$blueprint$outcome$classes
  if (type == "rounds") {
    rounds <- seq_len(min(iterations, count_rounds(fit$layer)))
    return(round_effects(predict_rounds(fit, rows, c(0, rounds))))
  }
  if (type != "response" && is.null(classes) != (type == "numeric")) {
    wanted <- if (type == "numeric") "a continuous outcome" else "an outcome with classes"
    abort_rectify("argument", "{.code type = \"{type}\"} needs {wanted}.")
  }
  predictions <- predict_rounds(fit, rows, iterations)[[1L]]
  switch(
    type,
    response = predictions,
    class = likeliest_class(predictions, classes),
    prob = named_probabilities(predictions, classes),
    numeric = data.frame(.pred = predictions)
  )
}

#' The rows to predict, under either of their names
#' @inheritParams read_new_rows
#' @param newdata,new_data Data frame; one of them is missing.
#' @param read Function like [read_new_rows()].
#' @noRd
read_given_rows <- function(fit, newdata, new_data, read = read_new_rows) {
  if (missing(new_data)) {
    return(read(fit, newdata))
  }
  if (!missing(newdata)) {
    abort_rectify("argument", "Give {.arg newdata} or {.arg new_data}, not both.")
  }
  read(fit, new_data, "new_data")
}

#' @param probabilities Matrix with a column for each class, or a vector for the second of two.
#' @param classes Character vector.
#' @return A data frame with tidymodels' names.
#' @noRd
named_probabilities <- function(probabilities, classes) {
  every_class <- if (is.matrix(probabilities)) {
    probabilities
  } else {
    cbind(1 - probabilities, probabilities)
  }
  stats::setNames(as.data.frame(unname(every_class)), paste0(".pred_", classes))
}

#' @rdname predict.rectify_mcboost
#' @export
augment.rectify_mcboost <- function(x, newdata, ..., new_data) {
  check_no_dots(...)
  fit <- open_fit(x)
  rows <- read_given_rows(fit, newdata, new_data)
  data <- rows$data
  added <- stats::setNames(predict_rounds(fit, rows, c(0, Inf)), c(".initial", ".fitted"))
  outcome <- fit$blueprint$outcome
  if (all(outcome$inputs %in% names(data))) {
    residuals <- read_new_outcomes(outcome, rows) - added$.fitted
    added$.resid <- replace(residuals, is.nan(residuals), NA)
  }
  data[names(added)] <- added
  data
}

#' @param path List of the predictions at the start and after each round.
#' @noRd
round_effects <- function(path) {
  first <- path[[1L]]
  changes <- Map(`-`, path[-1L], path[-length(path)])
  labels <- c(dimnames(first) %||% list(NULL), list(sprintf("round_%d", seq_along(changes))))
  array(as.double(unlist(changes)), c(dim(first) %||% length(first), length(changes)), labels)
}
