#' Read the arguments of multi_cate(), and fit
#' @inheritParams multi_cate
#' @return A list of the `fit`, and the `out_of_fold` effect in each row of the trial or the data.
#' @noRd
estimate_effects <- function(
  formula,
  data,
  treatment,
  trial = NULL,
  learner = "forest",
  auditor = "auto",
  ...,
  strategy = "dr",
  treated = NULL,
  groups = NULL,
  weights = NULL,
  cluster = NULL,
  trial_weights = NULL,
  trial_cluster = NULL,
  propensity = NULL,
  trial_propensity = NULL,
  horizon = NULL,
  na_action = "na.fail"
) {
  check_choice(strategy, "strategy", names(cate_strategies))
  settings <- do.call(boost_settings, c(list(auditor = auditor), boosting_options(...)))
  if (missing(treatment)) {
    abort_rectify("argument", "Name the {.arg treatment} column.")
  }
  columns <- quote_arguments(c("treatment", "weights", "cluster", "propensity"))
  design <- new_design(data, columns, na_action)
  groups <- rlang::enquo(groups)
  sample <- with_progress(
    "Reading",
    learn_treated_sample(formula, design, groups, treated, horizon)
  )
  check_settings_fit_data(settings, sample)
  trial_args <- c(
    "trial",
    weights = "trial_weights",
    cluster = "trial_cluster",
    propensity = "trial_propensity"
  )
  trial_columns <- stats::setNames(quote_arguments(trial_args[-1L]), names(trial_args)[-1L])
  if (!is.null(trial)) {
    design <- new_design(trial, trial_columns, na_action, trial_args)
    trial <- with_progress("Reading", read_trial(design, sample))
  } else if (!all(vapply(trial_columns, rlang::quo_is_null, NA))) {
    abort_rectify("argument", "{.arg {trial_args[-1L]}} need a {.arg trial}.")
  }
  fitted <- with_progress("Fitting", fit_multi_cate(sample, trial, learner, strategy, settings))
  rows <- in_rows(seq_len(nrow(design$data)), (trial %||% sample)$rows)
  out_of_fold <- replace(rep(NA_real_, nrow(design$data)), rows, fitted$out_of_fold)
  list(fit = fitted$fit, out_of_fold = out_of_fold)
}

#' estimate_effects(), returning one part of its result
#'
#' A wrapper would have to list every argument again, to pass on those that are quoted.
#' @param part Symbol.
#' @noRd
cate_front_door <- function(part) {
  code <- call("$", body(estimate_effects), part)
  rlang::new_function(formals(estimate_effects), code, environment(estimate_effects))
}

#' Conditional treatment effects that are robust to covariate shift
#'
#' Estimates the conditional average treatment effect, and corrects the estimate for
#' multi-accuracy, so that its average stays right on populations unlike the one studied. Given a
#' small `trial`, it learns from large observational data and lets the trial remove their
#' confounding.
#'
#' Both strategies fit `learner` to each arm of `data`, and start from the difference.
#' * `"t"` is the method of Kern, Kim and Zhou (2024). It corrects each arm's model as [mcboost()]
#'   does, on out-of-fold predictions for `data`, or on the `trial`. It is not shrunk.
#' * `"dr"`, the default, corrects the effect itself, against doubly robust pseudo-outcomes. These
#'   are built from out-of-fold, calibrated models of both arms and of the propensity to be treated,
#'   and are weighted down where that propensity is extreme. The effect is corrected and shrunk on
#'   `data`, and then on the `trial`. It is the more accurate; see `vignette("treatment-effects")`.
#'
#' Without a trial, the features must hold every confounder. With one, the effect given the features
#' must be the same in the trial as in the population of interest. The fit embeds the two outcome
#' models; see "Sharing a fit" in [mcboost()].
#'
#' @section Does the effect vary?:
#' `print()` and `glance()` give the p-value of a test that the effect is the same for all values of
#' the features, in the trial if there is one. The pseudo-outcomes are tested for a trend in each
#' numeric feature and its square, in each level with 5% of the rows, and in each out-of-fold
#' prediction of the effect. Each test is a t test with a sandwich variance, which is doubled for a
#' prediction because cross-fitted rows are dependent. Simes's rule combines the features' p-values,
#' the predictions', and then those two.
#'
#' `"dr"` stacks a constant and the corrected effect: it predicts their weighted average with the
#' least out-of-fold loss. With `auditor = "auto"` the stack also has the uncorrected effect, the
#' difference of the calibrated arms, and an effect boosted from a constant. The predictions'
#' deviations from their mean are then multiplied by
#' 1 - p / 0.05, so **when p is 0.05 or more, every row gets the average effect**. (With a trial, p
#' is the smaller of the two samples'.) The mean prediction in the audited rows is always the doubly
#' robust estimate.
#'
#' @section Overlap:
#' A warning is given when more than 5% of rows have odds of treatment beyond 20 times the overall
#' odds, or below a twentieth. Estimated odds are truncated at 50 times. In a row whose odds are k
#' times beyond that limit, the share 1 - 1 / k of the outcome model's error goes uncorrected. So
#' every variance has the added term \eqn{(\bar{u} s)^2}, where \eqn{\bar{u}} is the mean of those
#' shares and s is the outcome's standard deviation. This assumes that the extrapolation is wrong by
#' about one standard deviation.
#'
#' @param formula `outcome ~ features`, read as by [mcboost()]. The outcome is continuous or binary;
#'   the effect on a binary one is a difference of probabilities.
#' @param data A data frame or survey design, observational or randomised, with at least 10 rows in
#'   each arm.
#' @param treatment The treatment's column, as `~w`, `"w"` or `w`: logical, 0/1, or two labels.
#' @param trial Optionally, a data frame from a randomised trial, with the same columns.
#' @inheritParams mcboost
#' @param auditor As in [mcboost()]: `"auto"`, `"ridge"`, `"tree"`, `"groups"` or a function.
#' @param ... Options of the boosting loop, from `max_iter` on in [mcboost()].
#' @param strategy `"dr"` or `"t"`.
#' @param treated The label of the treated arm, which the print-out names. By default it is the arm
#'   called `1`, `TRUE`, yes, treated, treatment, treat, trt, active or intervention; or the
#'   opposite of one called `0`, `FALSE`, no, none, control(s), ctrl, placebo, sham or usual care,
#'   or called the other's negation, as `"unexposed"` is; or else the second level.
#' @param groups Groups whose average effects matter, as `~ sex + race` or `c("sex", "race")`.
#' @param weights,cluster Sampling weights and clusters in `data`, as in [mcboost()].
#' @param propensity A column of `data`, named as `treatment` is, with each row's known chance of
#'   being in the treated arm. By default the chances are estimated from the features.
#' @param trial_weights,trial_cluster,trial_propensity The same, in `trial`.
#' @return `multi_cate()` returns an object of class `rectify_multi_cate`; see
#'   [predict.rectify_multi_cate()].
#'
#'   `out_of_fold_effects()` makes the same fit, and returns instead what a fit must not keep: the
#'   effect for each row of `trial`, or else of `data`, from models fitted without that row's fold.
#'   Only the stacking uses all rows. Rows that were left out get `NA`. Use these to rank or plot
#'   the study's own rows, which `predict()` has already seen.
#' @references Kern, Kim and Zhou (2024). Multi-accurate CATE is robust to unknown covariate shifts.
#'   *Transactions on Machine Learning Research*.
#' @examples
#' set.seed(1)
#' draw <- function(n, confounded) {
#'   rows <- data.frame(x = rnorm(n), z = rnorm(n))
#'   hidden <- rnorm(n)
#'   rows$w <- rbinom(n, 1, if (confounded) plogis(hidden) else 0.5)
#'   rows$y <- rows$z + hidden + rows$w * (1 + rows$x) + rnorm(n)
#'   rows
#' }
#' fit <- multi_cate(y ~ x + z, draw(3000, TRUE), w, trial = draw(500, FALSE), learner = "glm")
#' fit
#'
#' # The true effects are 0, 1 and 2
#' people <- data.frame(x = -1:1, z = 0)
#' predict(fit, people, iterations = 0)
#' predict(fit, people)
#'
#' # The true average is 1.5
#' transport(fit, data.frame(x = rnorm(1000, 0.5), z = rnorm(1000)))
#'
#' summary(out_of_fold_effects(y ~ x + z, draw(500, FALSE), w, learner = "glm"))
#' @export
multi_cate <- cate_front_door(quote(fit))

#' @rdname multi_cate
#' @export
out_of_fold_effects <- cate_front_door(quote(out_of_fold))

#' @param sample Result of [learn_treated_sample()].
#' @param trial Result of [read_trial()], or `NULL`.
#' @inheritParams multi_cate
#' @inheritParams fit_layer
#' @return A list of the `fit`, and of the audited rows' `out_of_fold` effects.
#' @noRd
fit_multi_cate <- function(sample, trial, learner, strategy, settings) {
  outcome <- sample$blueprint$outcome
  kind <- outcome_kind(outcome)
  held_out <- is.null(trial) || strategy == "dr"
  arms <- lapply(arm_rows(sample), function(rows) {
    fit_learner(learner, fitting_sample(sample), outcome, rows, held_out)
  })
  learners <- lapply(arms, `[[`, "predictor")
  sample$initial <- lapply(arms, `[[`, "values")
  if (held_out) {
    sample$fitted <- lapply(learners, predict_learner, sample$features, outcome)
  }
  if (!is.null(trial)) {
    trial$initial <- trial$fitted <- lapply(learners, predict_learner, trial$features, outcome)
  }
  audited <- with_propensity(trial %||% sample)
  overlap <- describe_overlap(audited)
  corrected <- cate_strategies[[strategy]](audited, if (!is.null(trial)) sample, kind, settings)
  fit <- structure(
    class = "rectify_multi_cate",
    list(
      format_version = format_version,
      blueprint = sample$blueprint,
      treatment = sample$arms[c("name", "classes")],
      strategy = strategy,
      learners = learners,
      corrections = corrected$corrections,
      sources = corrected$sources,
      arm_sources = corrected$arm_sources,
      heterogeneity_p_value = corrected$p_value,
      max_iter = settings$max_iter,
      rows = rbind(data = count_arms(sample), trial = if (!is.null(trial)) count_arms(trial)),
      overlap = overlap,
      effects = effects_by_group(audited, corrected, kind, overlap)
    )
  )
  list(fit = fit, out_of_fold = bound_effects(corrected$effects, outcome))
}

#' @inheritParams learn_sample
#' @inheritParams multi_cate
#' @return A sample, with each row's `is_treated`, and the `arms`: the treatment as a variable whose
#'   classes are the control arm and the treated one.
#' @noRd
learn_treated_sample <- function(formula, design, groups, treated, horizon) {
  treatment <- design$columns$treatment %||% abort_argument(NULL, "treatment", "a column")
  if (length(split_formula(formula)$predictions)) {
    abort_rectify(
      "formula",
      c(
        "{.arg formula} must look like {.code outcome ~ features}, with no prediction.",
        i = "A stored score can be one of the features."
      )
    )
  }
  sample <- learn_sample(formula, design, groups, horizon = horizon)
  blueprint <- sample$blueprint
  if (is.matrix(sample$outcome)) {
    abort_rectify(
      "outcome",
      c(
        "The outcome {.var {blueprint$outcome$name}} has more than two classes.",
        i = "Ask for the effect on one of them, as in {.code I(y == \"a\") ~ x}."
      )
    )
  }
  variables <- c(blueprint$features$variables, blueprint$groups$variables, list(blueprint$outcome))
  repeated <- intersect(treatment$inputs, inputs_of(variables))
  if (length(repeated)) {
    abort_rectify(
      "formula",
      "The treatment {.var {repeated}} can't also be in {.arg formula} or {.arg groups}."
    )
  }
  x <- as_category(sample$treatment)
  classes <- order_arms(observed_classes(x, sample$rows), treatment$name, treated, value_labels(x))
  sample$arms <- c(treatment, factor_type(x, classes), list(classes = classes))
  sample$is_treated <- read_arms(sample, sample$arms, "data")
  sample$propensity <- read_propensity(design, sample)
  sample
}

#' @param design The trial's design.
#' @param sample Result of [learn_treated_sample()].
#' @noRd
read_trial <- function(design, sample) {
  if (!length(sample$arms$inputs)) {
    abort_rectify("argument", "With a {.arg trial}, {.arg treatment} must name a column of both.")
  }
  design$columns$treatment <- sample$arms
  trial <- read_sample(sample$blueprint, design)
  trial$is_treated <- read_arms(trial, sample$arms, "trial")
  trial$propensity <- read_propensity(design, trial)
  trial
}

#' The labels of the control arm and the treated one, in that order
#' @param classes Character vector.
#' @param name String; the treatment's name.
#' @inheritParams multi_cate
#' @param codes The treatment's value labels, or `NULL`.
#' @noRd
order_arms <- function(classes, name, treated, codes) {
  if (length(classes) != 2L) {
    abort_rectify(
      "treatment",
      c(
        "The treatment {.var {name}} must have two arms, not {length(classes)}.",
        x = "Its value{?s} {?is/include} {.val {first_few(classes)}}."
      )
    )
  }
  if (is.null(treated)) {
    keys <- gsub("(?<=[a-z])[ _.-]", "", class_key(classes), perl = TRUE)
    is_negation <- keys %in% outer(c("un", "no", "non", "not", "without"), keys, paste0)
    return(classes[order(
      (keys %in% arm_names$treated) - (keys %in% arm_names$control) - is_negation
    )])
  }
  is_label <- is_column(treated, 1L) && length(treated) == 1L
  position <- if (is_label) match_levels(as_category(treated), classes, codes)
  if (length(position) != 1L || is.na(position)) {
    abort_argument(treated, "treated", paste0("\"", classes, "\"", collapse = " or "))
  }
  classes[c(3L - position, position)]
}

# Alphabetical order would reverse the effect of "active" against "placebo". The help lists these.
arm_names <- list(
  treated = c("yes", "treated", "treatment", "treat", "trt", "active", "intervention"),
  control = c("0", "no", "none", "control", "controls", "ctrl", "placebo", "sham", "usualcare")
)

#' @param sample Result of [read_responses()].
#' @param arms The `arms` of [learn_treated_sample()].
#' @param arg String; the name of the argument that holds the data.
#' @return Logical vector; is each row treated?
#' @noRd
read_arms <- function(sample, arms, arg) {
  is_treated <- outcome_values(arms, sample$treatment, sample$rows, arg) == 1
  counts <- c(sum(!is_treated), sum(is_treated))
  if (min(counts) < least_calibration_rows) {
    abort_rectify(
      "treatment",
      "The arm {.val {arms$classes[which.min(counts)]}} of {.var {arms$name}} has {min(counts)} \\
       row{?s} in {.arg {arg}}, and each arm needs {least_calibration_rows}."
    )
  }
  is_treated
}

#' @param sample A sample.
#' @return A list by arm of logical vectors.
#' @noRd
arm_rows <- function(sample) {
  list(control = !sample$is_treated, treated = sample$is_treated)
}

#' @inheritParams arm_rows
#' @noRd
count_arms <- function(sample) {
  vapply(arm_rows(sample), sum, 0L)
}
