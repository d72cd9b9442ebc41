#' Treatment effects that survive a shift
#'
#' Estimates the conditional average treatment effect, and corrects the estimate for
#' multi-accuracy, so that its average stays right on populations unlike the one studied. Given a
#' small `trial`, it learns from large observational data and lets the trial remove their
#' confounding.
#'
#' Both strategies fit `learner` to each arm of `data`, and start from the difference.
#' * `"t"` is the method of Kern, Kim and Zhou (2024). It corrects each arm's model as [mcboost()]
#'   does, on out-of-fold predictions for `data`, or on the `trial`.
#' * `"dr"`, the default, corrects the effect itself, against doubly robust pseudo-outcomes. These
#'   are built from out-of-fold, calibrated models of both arms and of the propensity to be treated,
#'   and count for less where that propensity is extreme. The effect is corrected on `data` and then
#'   on the `trial`. It is the more accurate; see `vignette("treatment-effects")`.
#'
#' Without a trial, the features must hold every confounder. With one, the effect given the features
#' must be the same in the trial as in the population of interest. Propensity odds are held within
#' 50 times the overall odds, and a warning is given when more than 5% of rows are beyond 20 times.
#'
#' The fit embeds the two outcome models; see "Sharing a fit" in [mcboost()].
#'
#' @param formula `outcome ~ features`, read as by [mcboost()]. The outcome is continuous or binary;
#'   the effect on a binary one is a difference of probabilities.
#' @param data A data frame, observational or randomised, with at least 10 rows in each arm.
#' @param treatment The treatment's column, as `~w`, `"w"` or `w`: logical, 0/1, or two labels.
#' @param trial Optionally, a data frame from a randomised trial, with the same columns.
#' @inheritParams mcboost
#' @param auditor As in [mcboost()]: `"auto"`, `"ridge"`, `"tree"`, `"groups"` or a function.
#' @param ... Options of the boosting loop, from `max_iter` on in [mcboost()].
#' @param strategy `"dr"` or `"t"`.
#' @param treated The label of the treated arm. By default it is the one that reads as treated
#'   (`1`, `TRUE`, `"yes"`, `"treated"`) or whose opposite reads as a control (`"control"`,
#'   `"placebo"`, or `"unexposed"` beside `"exposed"`); failing that, the second level. The
#'   print-out names it.
#' @param groups Groups whose average effects matter, as `~ sex + race` or `c("sex", "race")`.
#' @param weights,cluster Sampling weights and clusters in `data`, as in [mcboost()].
#' @param trial_weights,trial_cluster The same, in `trial`.
#' @return An object of class `rectify_multi_cate`; see [predict.rectify_multi_cate()].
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
#' @export
multi_cate <- function(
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
  trial_cluster = NULL
) {
  check_choice(strategy, "strategy", names(cate_strategies))
  settings <- do.call(boost_settings, c(list(auditor = auditor), boosting_options(...)))
  if (missing(treatment)) {
    abort_rectify("argument", "Name the {.arg treatment} column.")
  }
  study <- read_study(
    formula,
    data,
    rlang::enquo(treatment),
    treated,
    rlang::enquo(groups),
    rlang::enquo(weights),
    rlang::enquo(cluster)
  )
  check_settings_fit_data(settings, study)
  trial <- read_trial(trial, study, rlang::enquo(trial_weights), rlang::enquo(trial_cluster))
  description <- study$blueprint$outcome

  held_out <- is.null(trial) || strategy == "dr"
  arms <- lapply(arm_rows(study), function(rows) {
    fit_learner(learner, study, description, rows, held_out)
  })
  learners <- lapply(arms, `[[`, "predictor")
  study$initial <- lapply(arms, `[[`, "values")
  if (!is.null(trial)) {
    trial$initial <- lapply(learners, predict_learner, trial$features, description)
  }
  audited <- trial %||% study
  audited$propensity <- fit_treatment_propensity(audited)
  overlap <- check_treatment_overlap(audited)

  corrected <- cate_strategies[[strategy]](
    audited,
    if (!is.null(trial)) study,
    description$type,
    settings
  )
  structure(
    class = "rectify_multi_cate",
    list(
      format_version = layer_format_version,
      blueprint = study$blueprint,
      treatment = study$treatment[c("name", "classes")],
      strategy = strategy,
      learners = learners,
      corrections = corrected$corrections,
      sources = corrected$sources,
      max_iter = settings$max_iter,
      rows = rbind(data = count_arms(study), trial = if (!is.null(trial)) count_arms(trial)),
      overlap = overlap,
      effects = effects_by_group(audited, corrected, description$type)
    )
  )
}
