#' Use a fit of treatment effects
#'
#' `predict()` gives each row's effect, and [transport()] their average over any population, with a
#' standard error. `summary()` and `tidy()` give average effects in the audited rows (the trial's,
#' if there is one), overall and in those of the fit's `groups` with five rows in each arm.
#'
#' @param object,x,fit A fit from [multi_cate()].
#' @param newdata A data frame with the features and groups. Missing values and new levels are
#'   handled as in [predict.rectify_mcboost()].
#' @param iterations How many rounds of correction to apply (under `strategy = "t"`, to each arm);
#'   0 gives the uncorrected learner.
#' @param target,by,target_weights As in [transport()].
#' @param alpha The intervals have the level `1 - alpha`.
#' @param ... Not used; must be empty.
#' @return `predict()` returns a numeric vector, and `augment()` returns `newdata` with the effects
#'   `.initial` and `.fitted`.
#'
#'   `tidy()` returns a data frame of `variable`, `level`, `n`, the doubly robust `estimate` with
#'   its `std.error`, `conf.low` and `conf.high`, and the mean `uncorrected` and `corrected`
#'   predictions. `glance()` returns one row.
#'
#'   `plot()` returns a ggplot: of that table, or of the corrected against the uncorrected effects
#'   in `newdata`.
#' @examples
#' set.seed(1)
#' rows <- data.frame(x = rnorm(2000), sex = sample(c("female", "male"), 2000, TRUE))
#' rows$w <- rbinom(2000, 1, plogis(rows$x))
#' rows$y <- rows$x^2 + rows$w * (1 + (rows$sex == "male")) + rnorm(2000)
#' fit <- multi_cate(y ~ x + sex, rows, w, learner = "glm", groups = ~sex)
#'
#' summary(fit)
#' transport(fit, rows[rows$x > 0, ], by = ~sex)
#' @export
predict.rectify_multi_cate <- function(object, newdata, iterations = Inf, ...) {
  check_no_dots(...)
  check_number(iterations, "iterations", lower = 0, whole = TRUE)
  predict_effects(object, read_cate_rows(object, newdata), iterations)
}

#' @rdname predict.rectify_multi_cate
#' @export
augment.rectify_multi_cate <- function(x, newdata, ...) {
  check_no_dots(...)
  rows <- read_cate_rows(x, newdata)
  rows$data[c(".initial", ".fitted")] <- lapply(c(0, Inf), predict_effects, fit = x, rows = rows)
  rows$data
}

#' @rdname predict.rectify_multi_cate
#' @export
# nolint start: object_name_linter. The generic is in another file.
transport.rectify_multi_cate <- function(
  fit,
  target,
  by = NULL,
  target_weights = NULL,
  alpha = 0.05,
  ...
) {
  check_no_dots(...)
  validate_multi_cate(fit)
  predictor <- list(
    method = "multi_cate",
    quantity = paste("Average effect", describe_contrast(fit)),
    is_proportion = FALSE,
    sources = unname(fit$sources),
    signs = correction_signs(fit),
    evaluate = function(data) {
      rows <- read_cate_rows(fit, data, "target")
      lapply(unname(corrected_parts(fit, rows, Inf)), function(predictions) {
        c(rows[c("features", "groups")], list(predictions = predictions))
      })
    }
  )
  average_over_targets(predictor, target, by, rlang::enquo(target_weights), alpha)
}
# nolint end

#' @param fit Object of class `rectify_multi_cate`.
#' @inheritParams read_new_rows
#' @return As [read_new_features()], with the learners' `initial` predictions by arm.
#' @noRd
read_cate_rows <- function(fit, newdata, arg = "newdata") {
  validate_multi_cate(fit)
  rows <- read_new_features(fit$blueprint, newdata, arg)
  rows$initial <- lapply(
    fit$learners,
    predict_initial,
    fit$blueprint,
    rows$data,
    rows$features,
    arg
  )
  rows
}

#' @inheritParams read_cate_rows
#' @param rows Result of [read_cate_rows()].
#' @param iterations Number.
#' @return A list of the corrected predictions of both arms, or of the effect.
#' @noRd
corrected_parts <- function(fit, rows, iterations) {
  initial <- c(rows$initial, list(effect = rows$initial$treated - rows$initial$control))
  Map(
    function(calibrations, values) {
      for (calibration in calibrations) {
        values <- replay_correction(calibration, rows, values, iterations)
        iterations <- max(iterations - count_rounds(calibration$layer), 0)
      }
      values
    },
    fit$corrections,
    initial[names(fit$corrections)]
  )
}

#' @inheritParams read_cate_rows
#' @noRd
correction_signs <- function(fit) {
  ifelse(names(fit$corrections) == "control", -1, 1)
}

#' @inheritParams corrected_parts
#' @noRd
predict_effects <- function(fit, rows, iterations) {
  effects <- Reduce(`+`, Map(`*`, correction_signs(fit), corrected_parts(fit, rows, iterations)))
  if (fit$blueprint$outcome$type == "binary") pmin(pmax(effects, -1), 1) else effects
}

#' @inheritParams read_cate_rows
#' @noRd
validate_multi_cate <- function(fit) {
  check_format_version(fit)
  validate_blueprint(fit$blueprint)
  arms <- c("control", "treated")
  require_field(is.list(fit$learners) && identical(names(fit$learners), arms), "learners")
  for (learner in fit$learners) {
    validate_initial(learner, fit$blueprint)
  }
  require_field(rlang::is_string(fit$strategy, c("dr", "t")), "strategy")
  require_field(is.list(fit$overlap) && is_finite_number(fit$overlap$share), "overlap")
  parts <- if (fit$strategy == "t") arms else "effect"
  require_field(identical(names(fit$corrections), parts), "corrections")
  require_field(
    is_list_of(fit$corrections, function(x) is.list(x) && length(x) > 0L),
    "corrections"
  )
  for (calibration in do.call(c, fit$corrections)) {
    validate_calibration(calibration)
    if (is.null(calibration$rival)) {
      next
    }
    validate_calibration(calibration$rival)
    require_field(is_finite_number(calibration$rival$start), "rival")
  }
  require_field(is.list(fit$sources) && identical(names(fit$sources), parts), "sources")
  require_field(is.list(fit$treatment) && length(fit$treatment$classes) == 2L, "treatment")
  require_field(is.integer(fit$rows) && identical(colnames(fit$rows), arms), "rows")
  invisible(fit)
}
