#' Valid inference from a few labels and many predictions
#'
#' Estimates a mean, a quantile or regression coefficients when the outcome was measured on a few
#' *labeled* rows and predicted, by any model, on all rows. The intervals are valid however wrong
#' the predictions are, and narrower than those from the labels alone as far as the predictions are
#' good.
#'
#' @section What must hold:
#' The model that made the predictions was not trained on these labeled rows; if it must be, use
#' `learner`. No method can allow for a gross error so rare that no labeled row shows it, so label
#' enough rows to see several of the worst kind.
#'
#' For the default method, a row's chance of a label may depend on the covariates and predictions in
#' `formula`, on the strata, and on any term of `auxiliary` with at most 50 levels or columns, but
#' on nothing else that bears on the outcome. The labeled rows are weighted to match the rest, so
#' labels drawn stratum by stratum, or so many for each predicted class, need no `label_prob`. A
#' warning says when many rows are like no labeled row.
#'
#' The other methods need a random sample of all rows, and warn when the labeled rows plainly differ
#' from the rest. Every method uses the probabilities in `label_prob` as they are given.
#'
#' @section Which rows are labeled:
#' By default, the rows whose outcome is not missing or blank. Otherwise name a column in `label`,
#' or pass the other rows as `unlabeled_data`. If those, in a data frame or [partitions()], repeat
#' every labeled row, the repeats are left out, with a message. Repeats of only some labeled rows
#' are not found, nor are those of rows that often agree by chance in all their columns.
#'
#' A prediction or auxiliary column that equals the true value in every labeled row, and is
#' distributed differently in the others, is refused: the labels were probably copied into it.
#'
#' @section Predictions:
#' A prediction is a number, a class, a probability of the second class, or a matrix column of class
#' probabilities; [rectify_data] has the rules. The default method also takes scores on any scale,
#' class names of their own, and several predictions at once: `y - f1 - f2 ~ x`. A row needs only
#' one of several. It sets aside an unlabeled row whose prediction is far beyond all the labeled
#' ones, such as a failure code. A covariate in `predicted` takes the same kinds of prediction.
#'
#' @section Auxiliary columns and learners:
#' Other columns often say when a prediction is wrong: the model's stated confidence, the source of
#' a text, its length or its embedding. Name them in `auxiliary`, and the default method learns from
#' the labels how far to trust each term. A useless term costs next to nothing. Pass an embedding as
#' one matrix column. Missing values are allowed, unless only the unlabeled rows have them. A
#' numeric column is refused if most unlabeled rows fall outside its range in the labeled rows, as
#' they may for a row number.
#'
#' A `learner` is trained on the labels to predict the outcome from the covariates, predictions and
#' auxiliary columns. It is cross-fitted in five folds of rows or clusters, so that no label is
#' predicted by a model that saw it. The default method weighs it against the other predictions, and
#' the other methods use it in their place. A forest draws random numbers, so call `set.seed()`.
#'
#' With either, the formula needs no prediction: `y ~ x`. If only covariates are predicted, both
#' serve to predict those.
#'
#' @section Covariates:
#' The right side is read as [glm()] reads it, once for all rows. `poly()`, `ns()`, `bs()` and
#' `scale()` take their constants from the labeled rows.
#'
#' @section Fixed effects:
#' `y - f ~ x | firm + year` absorbs an effect for each firm and each year, and `region:year` one
#' for each combination. There may be any number of levels, and none needs a label. Only slopes are
#' estimated, so there are no fitted values. The model is always least squares, which for two
#' classes is a linear probability model. A covariate that the effects determine is left out,
#' with a message. Effects do not imply clusters: pass `cluster = firm` or `~ firm + year`.
#'
#' The method must be `"adaptive"`, `"dsl"`, `"classical"` or `"naive"`.
#' Labels may be drawn level by level, such as 50 a year, if every level has some. With a predicted
#' covariate, at least 20 labels must come from firms with two or more labels (or from such levels
#' of whichever effect has the most), and the other effects may have 2,000 levels in all. Survey
#' designs, [partitions()], `finite` and `by` can't be combined with fixed effects or with two-way
#' clusters.
#'
#' @section A finite population:
#' By default the rows are a sample, and the estimate is of the population behind them. With
#' `finite = TRUE` it is of what these rows would give if every one were labeled. Only the labelling
#' then adds variance, so intervals are narrower, and have no width once all rows are labeled.
#' `cluster` is then needed only if rows were labeled cluster by cluster. Survey designs and the
#' methods `"naive"` and `"postpi_boot"` are refused.
#'
#' @section Methods:
#' | `method` | What it is | Models |
#' |---|---|---|
#' | `"adaptive"` | Recalibrates the predictions on the labels, then weighs them | all |
#' | `"ppi_plusplus"` | PPI++; for a multinomial, multiPPI++ | all |
#' | `"ppi"` | Prediction-powered inference | all |
#' | `"dsl"` | Design-based supervised learning | all |
#' | `"pspa"` | Post-prediction adaptive inference | all |
#' | `"pdc"` | Prediction de-correlation | all |
#' | `"chen"` | Chen and Chen's estimator | all but quantile |
#' | `"ppi_a"` | PPI with the predictions of all rows | mean, ols |
#' | `"postpi_analytic"` | Post-prediction inference, with a linear relation | mean, ols |
#' | `"postpi_boot"` | The same by simulation; needs y independent of x given f | all but quantile |
#' | `"classical"` | The labels alone | all |
#' | `"naive"` | Predictions taken for the truth; **not valid** | all |
#'
#' `vignette("methods")` has the formulas and the measured coverage.
#'
#' @section Limits:
#' At most 2,000 coefficients, 100 classes, 200 predictions and 1,000 auxiliary columns, counting
#' each level of a factor as one.
#'
#' A coefficient that rests on one labeled row or cluster, or on a level in which some outcome never
#' occurs, gets an unbounded interval and a warning, and the others are reported. When no
#' coefficient has a finite estimate, as when a covariate separates the classes among the labeled
#' rows, the fit is refused.
#'
#' @param formula A formula, `outcome - prediction ~ covariates`. For a mean or a quantile the right
#'   side is `1`. It may end in `| effects`, or hold a [versus()] term.
#' @param data A data frame, a matrix, or a design from the survey package.
#' @param method A string; see Methods.
#' @param model A string: `"mean"`, `"quantile"`, `"ols"`, `"logistic"`, `"poisson"` or
#'   `"multinomial"`. `NULL` goes by the outcome: two classes or 0/1 is logistic, more classes is
#'   multinomial, and other numbers are ols. A few small whole numbers could be either, so they need
#'   `model`. The first class is the baseline, and the mean of classes is each class's share.
#' @param label A column that holds `"labeled"` and `"unlabeled"` (or `TRUE` and `FALSE`, or 1 and
#'   0). Rows marked `"training"` are set aside. Here and below, a column is `~w`, `"w"` or `w`.
#' @param unlabeled_data A data frame of the unlabeled rows, or [partitions()] of them.
#' @param ... For `"postpi_boot"`, `nboot`: the whole number of resamples, 100 by default. `lhat`
#'   is the ipd package's name for `lambda`, and is understood too.
#' @param alpha A number; intervals have level `1 - alpha`.
#' @param alternative A string: `"two-sided"`, `"less"` or `"greater"`.
#' @param na_action A string. `"na.fail"` refuses rows with a missing or infinite covariate or
#'   prediction, and `"na.omit"` drops and reports them.
#' @param intercept A flag; `FALSE` drops the intercept, as `0 +` does.
#' @param q A number; the quantile's probability.
#' @param lambda A number from 0 to 1: the predictions' weight in `"adaptive"` and
#'   `"ppi_plusplus"`. `NULL` tunes it, and 0 gives the labels alone.
#' @param coord A coefficient's name or position, to tune `lambda` for that one alone.
#' @param small_sample A flag. `TRUE` allows for leverage, tuning, few clusters, skewness and rare
#'   errors that the labels did not show, and keeps a proportion's interval inside 0 to 1. `FALSE`
#'   gives the published large-sample forms.
#' @param predicted A named character vector for variables that were predicted, as in
#'   `c(x1 = "x1_hat")`, or a list for several predictions: `list(x1 = c("gpt", "bert"))`. It may
#'   name covariates and the outcome. By default, a row is labeled when it has all of them.
#' @param auxiliary A one-sided formula or character vector of columns that every row has, that help
#'   to predict the outcome and are not in the model: `~ confidence + source`.
#' @param learner `"forest"`, `"glm"` or a `function(x, y, weights)`, as in [mcboost()].
#' @param weights A column of sampling weights. Their scale never matters, but put `data` and
#'   `unlabeled_data` on the same one. A row with weight zero is left out.
#' @param label_prob A column with the probability that each row had of being labeled.
#' @param cluster,strata Columns that name each row's cluster and stratum. A cluster may hold both
#'   labeled and unlabeled rows, and cluster names count within each stratum.
#'   `cluster = ~ a + b` clusters in two ways, without strata.
#' @param finite A flag. `TRUE` says that the rows are the whole population, such as a corpus; see
#'   A finite population.
#' @param by Subgroups, each of which gets its own mean, class shares or quantile; `model` is then
#'   `"mean"` by default. `~ site + sex` or `c("site", "sex")` adds a row for each level of each,
#'   and `~ site:sex` for each intersection. Missing values form a subgroup of their own. It works
#'   with `"adaptive"`, `"ppi_plusplus"`, `"ppi"` and `"classical"`; see [rectify_ipd_by].
#' @param shrink A flag. `TRUE` borrows strength across the groups of `by`, for the default method.
#'   Intervals are then narrower, and hold their level only on average over the groups.
#'
#' @return A list of class `rectify_ipd`, with `coefficients`, `se`, `ci`, `vcov`, `p_value`, `df`,
#'   `lambda`, the counts `n` (labeled) and `N` (unlabeled), `labels_alone_se`, and `unsupported`,
#'   which names the coefficients that have no interval (`"one_unit"` or `"no_event"`). Like a
#'   `glm()` fit, it keeps its data; if those are a data.table that is later changed in place,
#'   whatever needs them is refused. See [rectify_ipd] for its methods.
#' @seealso [ipd_compare()], [ipd_power()], [ipd_boot()]
#' @examples
#' set.seed(1)
#' d <- simdat(c(300, 200, 3000))
#' ipd(Y - f ~ X1, data = d, label = "set_label")
#'
#' # Columns outside the model can narrow the intervals.
#' ipd(Y - f ~ X1, data = d, label = "set_label", auxiliary = ~ X2 + X3 + X4)
#'
#' # Without `label`, the rows that have an outcome are the labeled ones.
#' d <- d[d$set_label != "training", ]
#' d$Y[d$set_label == "unlabeled"] <- NA
#' ipd(Y - f ~ 1, data = d, model = "quantile", q = 0.75)
#' tidy(ipd(Y - f ~ X1 + X2, data = d, method = "ppi_plusplus"))
#' @export
ipd <- function(
  formula,
  data,
  method = "adaptive",
  model = NULL,
  label = NULL,
  unlabeled_data = NULL,
  ...,
  alpha = 0.05,
  alternative = "two-sided",
  na_action = "na.fail",
  intercept = TRUE,
  q = 0.5,
  lambda = NULL,
  coord = NULL,
  small_sample = TRUE,
  predicted = NULL,
  auxiliary = NULL,
  learner = NULL,
  weights = NULL,
  label_prob = NULL,
  cluster = NULL,
  strata = NULL,
  finite = FALSE,
  by = NULL,
  shrink = FALSE
) {
  if (!missing(data) && is.character(data) && !is.matrix(data)) {
    abort_argument(data, "data", "a data frame, the second argument (name `method` and `model`)")
  }
  options <- ipd_options(
    ...,
    method = method,
    model = model,
    alpha = alpha,
    alternative = alternative,
    q = q,
    lambda = lambda,
    coord = coord,
    finite = finite,
    small_sample = small_sample
  )
  parts <- split_formula(formula, takes_effects = TRUE)
  design <- new_design(
    data,
    quote_arguments(labelling_roles),
    na_action,
    takes_replicates = TRUE,
    takes_two_way = TRUE
  )
  design$auxiliary <- read_auxiliary(rlang::enquo(auxiliary), design$data)
  predicted <- if (!is.null(predicted)) check_predicted(predicted, design$data)
  learns <- !is.null(learner) || !is.null(design$auxiliary)
  spec <- ipd_spec(formula, parts, design, unlabeled_data, predicted, intercept, learns)
  spec <- with_scored_votes(spec, options)
  spec$by <- by_spec(rlang::enquo(by), design$data)
  options <- by_options(options, spec, shrink)
  spec <- with_learned_predictions(spec, options, learner, predicted[names(spec$predicted)])
  fit <- fit_ipd(spec, options)
  fit$call <- match.call()
  fit
}

#' @param spec Result of [ipd_spec()].
#' @param options Result of [ipd_options()].
#' @param by_row Flag; also keep each row's influence, as `rows`? `"labeled"` keeps only theirs.
#' @param earlier A fit of `spec`, whose reading of the data is to be kept; or `NULL`.
#' @noRd
fit_ipd <- function(spec, options, by_row = FALSE, earlier = NULL) {
  check_method_honours(options, spec)
  problem <- ipd_problem(spec, options, earlier)
  if (has_by(options)) {
    return(fit_ipd_by(spec, options, problem))
  }
  if (!is.null(spec$effects) && problem$tally$rows == 0) {
    options <- labels_alone_options(options)
  }
  result <- with_progress("Fitting", solve_for_design(problem, options, spec, by_row))
  warn_about_assumptions(result, problem, options)
  new_ipd(result, drop_absorbed_terms(problem, result), spec, options)
}

#' Fit again from what a fit kept, without repeating its warnings and messages
#' @param fit A `rectify_ipd` fit.
#' @param ... Options to change.
#' @inheritParams fit_ipd
#' @noRd
refit_ipd <- function(fit, ..., by_row = FALSE) {
  fit <- with_own_rows(fit)
  options <- fit$options
  options[...names()] <- list(...)
  quietly(fit_ipd(fit$spec, options, by_row, fit))
}

#' A fit whose rows are still the ones that it was fitted to, or else an error
#'
#' A fit shares its columns with the user, who can change those of a data.table in place.
#' @param fit Anything.
#' @noRd
with_own_rows <- function(fit) {
  fit <- open_fit(fit, c("rectify_ipd_by", "rectify_ipd"))
  if (is.null(fit$fingerprint)) {
    return(fit)
  }
  problem <- tryCatch(quietly(ipd_problem(fit$spec, fit$options, fit)), rectify_error = identity)
  if (inherits(problem, "error") || !identical(problem_fingerprint(problem), fit$fingerprint)) {
    abort_rectify(
      "changed",
      c(
        "The fit's data changed after it was fitted, and this needs them as they were.",
        i = "Fit it again. To keep editing a data.table, fit to {.code copy(data)}."
      )
    )
  }
  fit$fingerprint <- NULL
  fit
}
