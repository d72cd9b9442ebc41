#' Carry an outcome's mean from one study to other populations
#'
#' The source has outcomes and the target has only covariates. `transport()` estimates the outcome's
#' mean in the target, overall and by subgroup, with standard errors that count the sampling error
#' of both. A saved [mcboost()] fit is enough: it serves any number of targets, and holds none of
#' the source's rows.
#'
#' @section Which method:
#' Choose by what is the same in both populations. The data can seldom check that.
#'
#' * The labels are a sample of the target itself: use [ipd()], which assumes nothing about the
#'   predictions' errors. Prefer it whenever part of the target can be labeled.
#' * The outcome has the same mean given the covariates, whose mix differs, as between a survey and
#'   a census: use `"mcboost"`, `"ipsw"` or `"doubly_robust"`.
#' * A classifier has the same error rates given the true class, whose mix differs, as with a gold
#'   set that was balanced by class or comes from another site: use `"label_shift"`.
#'
#' @section Methods:
#' * `"mcboost"` averages the multicalibrated predictor over the target, and adds a bias correction:
#'   the target's mean of a regression of the source's residuals on the features, the groups, any
#'   given score, and their most important squares and products. This undoes the predictor's
#'   shrinkage, so the estimate is close to the mean of `predict()` but not equal to it. The
#'   interval also allows for unseen factor levels and for values beyond the source's range. A saved
#'   fit pools the levels that have fewer than five source rows; a formula uses them all.
#' * `"naive"` averages the initial predictor as it is, which without one is the source's mean. It
#'   is there for comparison: its intervals ignore its bias.
#' * `"ipsw"` weights each source row by its odds of being in the target. The standard errors allow
#'   for the estimation of those odds, though not for the choice of a tree's splits.
#' * `"doubly_robust"` adds the `"ipsw"`-weighted residuals to `"mcboost"`. It is right if either
#'   model is, and is the safer choice when the populations are far apart.
#' * `"label_shift"` corrects the shares of predicted classes; see below.
#'
#' The first four methods' intervals use t quantiles. For proportions they are Wilson's, and stay
#' between 0 and 1. `vignette("transport-nhanes")` gives their formulas, their coverage and
#' the cases in which they fail.
#'
#' @section A census table as the target:
#' Pass a [table()] of counts, or a data frame with a row for each cell and the counts as
#' `target_weights`. Set `finite = TRUE`: otherwise a data frame's cells are taken for a small
#' sample, and the interval is too wide. Code the survey's covariates as the table does, for example
#' with [cut()] for age bands. Without `target_weights`, a data frame is refused if its rows are
#' distinct cells and an unused column looks like their counts.
#'
#' @section Label shift:
#' Write `y - f ~ 1`. The source has the true class `y` and the prediction `f`, and the target needs
#' only `f`. The source's mix of classes does not matter, but it needs every class of the target.
#' The estimate is the set of shares, none negative and adding to 1, that best explains the target's
#' predictions under the source's error rates. With two classes that is the Rogan-Gladen estimate.
#'
#' `f` may be classes under any names, such as grades or `"unclassified"`; a matrix of
#' probabilities, which need not be calibrated; or, for two classes, any score. Answers that name no
#' class and have fewer than five source rows count as one. If there are no such answers, target
#' rows with an answer that the source lacks are left out.
#'
#' Each interval counts both samples, and widens up to 0 to 1 as the classifier loses the power to
#' tell a class from the others. It inverts a test, so it is not symmetric about the estimate.
#' It does not allow for error rates that differ in the target, and `by` uses the same rates
#' in every subgroup. `vignette("methods")` has the formulas, and `vignette("verbal-autopsy")` a
#' case in which the rates do differ.
#'
#' With `finite = TRUE` the estimate is of the share among the target's own rows, and the
#' classifier's chance errors on them still add variance. Whole-number weights then count people,
#' and any others describe a population too large for those errors to matter.
#'
#' @section Quantiles:
#' Only `"ipsw"` gives quantiles, so they need the source's rows: the other methods predict a mean.
#' The estimate is the weighted source's quantile. The interval is Woodruff's, that of the share
#' below the estimate carried back through the weighted distribution; an end is infinite where the
#' source has too few rows to bound it. The outcome's whole distribution, given the covariates, must
#' be the same in both populations, and the propensity model must be right.
#'
#' @section Warnings:
#' * `rectify_warning_overlap`: the interval for a whole target is in doubt. More than a fifth of
#'   its variance is an allowance for bias; or either sample's effective size is below both 30 and a
#'   tenth of its rows; or the target has values that the source lacks altogether, or the share of
#'   rows with values that are rare in the source is over 25 points higher in the target.
#'   For `"ipsw"` and for fits saved by rectify 0.1.0, the
#'   limits are 200 rows and about 5%. [summary()][transport-methods] has the details.
#' * `rectify_warning_unaudited`: `by` asks for subgroups that the fit has no term for, because the
#'   variable was neither a group nor a categorical feature, or has too few rows at that level.
#' * `rectify_warning_split`: several targets differ in a column that the source has and the formula
#'   lacks.
#' * `rectify_warning_lacking`: `"ipsw"` found fewer than two source rows in a subgroup.
#' * `rectify_warning_misfit`: under `"label_shift"`, no shares explain the target's predictions
#'   (p < 0.001), so the error rates differ. The intervals widen, but may still miss, and most
#'   differences leave no such trace.
#'
#' @section Limits:
#' A term of `by` makes at most 10,000 subgroups. A propensity model has at most 1,000 terms and 300
#' levels of one factor. The stored regression has at most 256 terms, and one for every three source
#' rows; a shift in features that it leaves out, within their range, does not widen the interval.
#' Beside those terms, a factor has effects for at most 2,000 levels.
#' `"label_shift"` takes 60 classes, or 25 with clusters, and five more predicted ones. In each
#' target, its subgroups times its predicted classes may be at most 2,000.
#' [transport-methods] gives the limits of `vcov()`.
#'
#' @param fit A fit from [mcboost()].
#' @param formula `outcome ~ covariates`, or `outcome - score ~ covariates`, as in [mcboost()].
#' @param source A data frame with the outcome and the covariates, or a design from
#'   [survey::svydesign()], whose weights and first-stage clusters are used.
#' @inheritParams mcboost
#' @param target A data frame with the covariates, a design from [survey::svydesign()] or
#'   [survey::svrepdesign()], [partitions()], a [table()] of counts whose dimensions are named
#'   after the covariates, or a named list of them. Use a design for strata,
#'   clusters and replicate weights: the target's variance then comes from the survey package.
#'   Partitions are read once, and do not suit `"ipsw"` or `"doubly_robust"`.
#' @param by Subgroups. `~ sex + race` or `c("sex", "race")` (or a bare `sex`) adds a row for each
#'   level of each, and `~ sex:race` for each intersection. Text that differs only in case or
#'   padding is joined, and missing values form a subgroup of their own. With a formula, the
#'   estimates are adjusted for these variables if the source has them, which a list of targets does
#'   not do: for regions, write `by = ~region`.
#' @param target_weights,source_weights Sampling weights, as `~w`, `"w"` or `w`. Their scale does
#'   not matter, and rows of weight zero are left out. `target_weights` applies to each target that
#'   is not a design or a table.
#' @param cluster A column of `source`, named in the same way, that marks dependent rows.
#' @param method `"mcboost"`, `"naive"`, `"ipsw"`, `"doubly_robust"` or `"label_shift"`.
#' @param learner,init The initial predictor, as in [mcboost()]: for example `learner = "forest"`.
#' @param groups The groups to calibrate on, as in [mcboost()]. By default, the variables of `by`
#'   that the source has.
#' @param alpha Intervals have level `1 - alpha`.
#' @param propensity The model of which sample a row is in: `"logit"` on the formula's terms,
#'   `"interactions"` for a logit with every pairwise product too, or `"tree"` (needs rpart).
#' @param within_subgroups Should each subgroup get a propensity model of its own?
#' @param finite Is each target the whole population, such as a census or its cell counts? Then only
#'   the source adds variance, and the estimate is of the mean outcome expected for those people.
#'   Otherwise a target is a sample: of its rows, or for a table, of the people that it counts.
#' @param q Probabilities, for quantiles of a numeric outcome in place of its mean.
#' @param ... With a formula, the options of [mcboost()] from `auditor` on. With a fit, nothing.
#' @return A data frame of class `rectify_transport` with the columns `target`, `variable`, `level`,
#'   `estimate`, `std.error`, `conf.low` and `conf.high`. Each target's first row has the `variable`
#'   `"overall"`. An outcome with three or more classes adds the column `class`, and a row for each;
#'   `q` adds the column `quantile` in the same way.
#' @references
#' Kim, Kern, Goldwasser, Kreuter and Reingold (2022). Universal adaptability: target-independent
#' inference that competes with propensity scoring. *Proceedings of the National Academy of
#' Sciences*.
#' @seealso [transport-methods] for diagnostics, plots, joint covariances and weights.
#' @examples
#' set.seed(1)
#' draw <- function(n, mean_age) {
#'   people <- data.frame(age = rnorm(n, mean_age, 12), sex = sample(c("female", "male"), n, TRUE))
#'   people$ill <- rbinom(n, 1, plogis((people$age - 60) / 10 + (people$sex == "male")))
#'   people
#' }
#' study <- draw(2000, mean_age = 50)
#' towns <- list(young = draw(5000, mean_age = 44), old = draw(5000, mean_age = 58))
#'
#' # Fit once; the fit can be saved and shared without the study's rows.
#' fit <- mcboost(ill ~ age + sex, study)
#' transport(fit, towns, by = ~sex)
#' sapply(towns, function(town) mean(town$ill))
#'
#' transport(ill ~ age + sex, study, towns$old, method = "doubly_robust")
#'
#' # A census table as the target, and quantiles
#' census <- xtabs(~ sex + age, transform(towns$old, age = round(age)))
#' transport(fit, census, finite = TRUE)
#' study$pressure <- 100 + study$age / 2 + rnorm(2000, sd = 10)
#' transport(pressure ~ age + sex, study, towns$young, q = c(0.5, 0.9))
#'
#' # A judge's error rates on a balanced gold set, used where the true pass rate is 0.8
#' judge <- function(pass) rbinom(length(pass), 1, ifelse(pass == 1, 0.9, 0.3))
#' gold <- data.frame(pass = rep(0:1, 150))
#' gold$verdict <- judge(gold$pass)
#' answers <- data.frame(verdict = judge(rbinom(2000, 1, 0.8)))
#' transport(pass - verdict ~ 1, gold, answers, method = "label_shift")
#' @export
transport <- function(...) {
  first_argument <- function(fit = NULL, ..., formula = fit) formula
  UseMethod("transport", first_argument(...))
}

#' @export
transport.default <- function(...) {
  abort_rectify(
    "argument",
    c(
      "The first argument must be a fit from {.fn mcboost} or {.fn multi_cate}, or a formula.",
      i = "Write {.code transport(fit, target)} or {.code transport(y ~ x1 + x2, source, target)}."
    )
  )
}

#' @rdname transport
#' @export
transport.rectify_mcboost <- function(
  fit,
  target,
  by = NULL,
  target_weights = NULL,
  alpha = 0.05,
  ...,
  finite = FALSE
) {
  if ("q" %in% ...names()) {
    abort_quantile_method()
  }
  check_no_dots(...)
  predictor <- mcboost_predictor(open_fit(fit))
  weights <- rlang::enquo(target_weights)
  average_over_targets(predictor, target, rlang::enquo(by), weights, alpha, finite)
}

#' @rdname transport
#' @export
transport.formula <- function(
  formula,
  source,
  target,
  method = if (is.null(q)) "mcboost" else "ipsw",
  by = NULL,
  target_weights = NULL,
  source_weights = NULL,
  cluster = NULL,
  learner = NULL,
  alpha = 0.05,
  ...,
  init = NULL,
  groups = NULL,
  propensity = "logit",
  within_subgroups = FALSE,
  finite = FALSE,
  q = NULL,
  horizon = NULL,
  na_action = "na.fail"
) {
  check_choice(method, "method", c("mcboost", "naive", "ipsw", "doubly_robust", "label_shift"))
  check_number(alpha, "alpha", 0, 1, open = TRUE)
  weighting <- list(
    propensity = check_choice(propensity, "propensity", propensity_models),
    within_subgroups = check_flag(within_subgroups, "within_subgroups"),
    finite = check_flag(finite, "finite"),
    q = check_quantiles(q, method)
  )
  check_sample_names(...names())
  options <- boosting_options(...)
  target_weights <- rlang::enquo(target_weights)
  targets <- list_targets(target, target_weights)
  check_method_suits(method, targets, propensity)
  columns <- list(weights = rlang::enquo(source_weights), cluster = rlang::enquo(cluster))
  design <- new_design(source, columns, na_action, c("source", weights = "source_weights"))
  by <- rlang::enquo(by)
  subgroups <- read_by(by, target_columns(targets))
  groups <- rlang::enquo(groups)
  warn_unused_options(
    method,
    names(options),
    c(
      learner = !is.null(learner),
      init = !is.null(init),
      groups = !rlang::quo_is_null(groups),
      horizon = !is.null(horizon),
      score = length(split_formula(formula)$predictions) > 0L,
      propensity = propensity != "logit",
      within_subgroups = within_subgroups
    )
  )
  with_progress("Transporting", {
    if (method == "label_shift") {
      return(shift_to_targets(formula, design, targets, subgroups, target_weights, alpha, finite))
    }
    if (rlang::quo_is_null(groups)) {
      groups <- groups_in(subgroups, design$data)
    }
    sample <- learn_sample(
      formula,
      design,
      groups,
      weight_columns(target_weights, targets),
      horizon = horizon
    )

    warn_if_split_is_unused(targets, setdiff(names(design$data), fit_inputs(sample)), design)
    if (method == "ipsw") {
      predictor <- describe_outcome(sample$blueprint$outcome, method)
      if (!is.null(q)) {
        predictor <- describe_quantiles(sample$blueprint$outcome, weighting$q)
      }
      predictor$inputs <- fit_inputs(sample)
      predictor$evaluate <- function(data) list(read_new_features(sample$blueprint, data, "target"))
    } else {
      settings <- do.call(boost_settings, if (method == "naive") list(max_iter = 0) else options)
      fitted <- fit_mcboost(sample, init, learner, settings, least_level_rows = 1L)
      predictor <- mcboost_predictor(fitted$fit, method)
      sample$predicted <- fitted[c("out_of_fold", "score")]
    }
    if (!method %in% weighting_methods) {
      return(average_over_targets(predictor, targets, by, target_weights, alpha, finite))
    }
    sample$size <- nrow(design$data)
    weight_to_targets(sample, predictor, weighting, targets, subgroups, target_weights, alpha)
  })
}

weighting_methods <- c("ipsw", "doubly_robust")

#' Other functions' names for the rows and their weights do not say which sample is meant
#' @param names Character vector; the names in the dots.
#' @noRd
check_sample_names <- function(names) {
  choices <- list(data = c("source", "target"), weights = c("source_weights", "target_weights"))
  for (name in intersect(names(choices), names)) {
    abort_rectify(
      "argument",
      "There are two samples, so write {.or {.arg {choices[[name]]}}} in place of {.arg {name}}."
    )
  }
}

#' @param fit Valid object of class `rectify_mcboost`.
#' @param method String.
#' @return The `predictor` that [average_over_targets()] takes.
#' @noRd
mcboost_predictor <- function(fit, method = "mcboost") {
  c(
    describe_outcome(fit$blueprint$outcome, method),
    list(
      sources = list(fit[["source"]]),
      signs = 1,
      inputs = fit_inputs(fit),
      uncorrected = method == "naive",
      evaluate = function(data) {
        rows <- read_new_rows(fit, data, "target")
        predicted <- list(predictions = predict_rounds(fit, rows)[[1L]], score = rows$initial)
        list(c(rows[c("features", "groups")], predicted))
      }
    )
  )
}

#' @param outcome The description of an outcome, from [learn_outcome()].
#' @param method String.
#' @return The `about` that [new_transport()] takes.
#' @noRd
describe_outcome <- function(outcome, method) {
  quantity <- switch(
    outcome_kind(outcome),
    continuous = paste("Mean of", outcome$name),
    binary = sprintf("Share with %s = %s", outcome$name, outcome$classes[2L]),
    multiclass = paste("Share in each class of", outcome$name)
  )
  list(
    method = method,
    quantity = quantity,
    is_proportion = !is.null(outcome$classes),
    classes = outcome$classes
  )
}

#' @inheritParams describe_outcome
#' @param q Numeric vector.
#' @inherit describe_outcome return
#' @noRd
describe_quantiles <- function(outcome, q) {
  if (outcome_kind(outcome) != "continuous") {
    abort_rectify("argument", "{.arg q} needs a numeric outcome, not classes or a risk.")
  }
  list(
    method = "ipsw",
    quantity = paste("Quantiles of", outcome$name),
    is_proportion = FALSE,
    q = q
  )
}

#' @param q What the user passed.
#' @param method String.
#' @noRd
check_quantiles <- function(q, method) {
  if (is.null(q)) {
    return(NULL)
  }
  if (!is.numeric(q) || !length(q) || !isTRUE(all(q > 0 & q < 1)) || anyDuplicated(c(q))) {
    abort_argument(q, "q", "distinct numbers between 0 and 1")
  }
  if (method != "ipsw") {
    abort_quantile_method()
  }
  as.double(q)
}

abort_quantile_method <- function() {
  abort_rectify(
    "argument",
    c(
      "Quantiles need the source's rows and {.code method = \"ipsw\"}; a fit predicts only means.",
      i = "Write {.code transport(y ~ x, source, target, q = 0.5)}."
    )
  )
}

#' A warning rather than an error, so that one call can be repeated over the methods
#' @param method String.
#' @param boosting Character vector; the options that were given for the boosting loop.
#' @param is_given Named logical vector for the other options.
#' @noRd
warn_unused_options <- function(method, boosting, is_given) {
  weighting <- c("propensity", "within_subgroups")
  unused <- intersect(
    c(boosting, names(which(is_given))),
    switch(
      method,
      mcboost = weighting,
      naive = c(weighting, boosting),
      ipsw = c("learner", "init", "groups", "score", boosting),
      doubly_robust = character(),
      label_shift = c("learner", "init", "groups", "horizon", weighting, boosting)
    )
  )
  if (length(unused)) {
    unused <- ifelse(unused == "score", "the score in `formula`", backquote(unused))
    warn_rectify("unused", "The method {.val {method}} does not use {unused}.")
  }
}

#' @param method String.
#' @param targets Result of [list_targets()].
#' @param propensity String.
#' @noRd
check_method_suits <- function(method, targets, propensity) {
  if (
    any(vapply(targets, has_counts, NA)) && method %in% weighting_methods && propensity == "tree"
  ) {
    abort_rectify(
      "argument",
      "A propensity tree needs rows; with a table, use {.code propensity = \"interactions\"}."
    )
  }
  if (any(vapply(targets, is_partitions, NA)) && method %in% weighting_methods) {
    abort_rectify(
      "argument",
      c(
        "The method {.val {method}} needs the target's rows in memory, not in partitions.",
        i = "Use {.code method = \"mcboost\"}, or a sample of the rows."
      )
    )
  }
}

#' The variables of `by` that the source has
#' @param by Result of [read_by()].
#' @param source Plain data frame.
#' @return A quosure for the `groups` of [learn_sample()].
#' @noRd
groups_in <- function(by, source) {
  is_present <- function(name) name %in% names(source) || exists(name, by$env)
  present <- Filter(
    function(expr) {
      used <- all.vars(expr)
      any(used %in% names(source)) && all(vapply(used, is_present, NA))
    },
    by$variables
  )
  if (!length(present)) {
    return(rlang::quo(NULL))
  }
  rlang::new_quosure(sum_formula(present, by$env), baseenv())
}
