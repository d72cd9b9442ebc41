#' Use an ipd() fit with other packages
#'
#' A fit works with the usual tools for regression models. All of them use the fit's own estimates
#' and covariance, so their results are prediction-powered too. None of the packages needs to be
#' installed for rectify to work.
#'
#' | Package | What works | Multinomial |
#' |---|---|---|
#' | stats | `update()`, `formula()`, `terms()`, `model.matrix()`, `fitted()`, `weights()` | yes |
#' | broom | `tidy()`, with `exponentiate = TRUE` for odds ratios; `glance()`, `augment()` | yes |
#' | modelsummary | `modelsummary()`, `modelplot()` | yes |
#' | lmtest | `coeftest()`, `coefci()`, `waldtest()` | yes |
#' | car | `linearHypothesis()`, `deltaMethod()`, `Anova()`, `vif()` | all but `vif()` |
#' | sandwich | `sandwich()`, `estfun()`, `bread()`, `vcovCL()` | yes |
#' | emmeans | `emmeans()`, `emtrends()`, `contrast()`, `joint_tests()` | yes |
#' | marginaleffects | `predictions()`, `comparisons()`, `slopes()`, their `avg_` forms | yes |
#'
#' There is no likelihood, and most rows have no residual. So `logLik()`, `AIC()`, `anova()`,
#' `residuals()` and the tests built on them are refused; use a Wald test.
#'
#' @section Intervals and degrees of freedom:
#' `tidy()`, `coeftest()`, `coefci()` and `modelsummary()` repeat the fit's own intervals and
#' p-values, unless you give them another covariance matrix. The other tools form Wald intervals
#' from [vcov()], also for a quantile or a proportion. emmeans uses the smallest degrees of freedom
#' of the coefficients involved, and car and `waldtest()` the smallest of all. marginaleffects uses
#' normal quantiles unless you pass `df = df.residual(fit)`, which is wise with few labels. Its
#' version 1.0.0 needs R 4.4, for any model.
#'
#' @section Averages over rows:
#' emmeans and marginaleffects see all the rows that the fit used, labeled and unlabeled. With
#' predicted covariates they see the labeled rows, which alone have the true values, and they never
#' see the rows of [partitions()]. As for `glm()`, they take the covariates as fixed.
#'
#' emmeans holds a covariate at its weighted mean; where only the labeled rows are seen, each counts
#' by one over its `label_prob` too. An average by marginaleffects is refused when it would stand
#' for the wrong population: pass `wts = TRUE` to use those weights, or after [partitions()] pass
#' the rows to average over as `newdata`.
#'
#' @section Sandwich variances:
#' [vcov()] is already robust. `sandwich::sandwich()` is the large-sample sandwich of each row's
#' influence, without the small-sample correction; for the default method it is the `vcov()` of
#' `small_sample = FALSE`. The published variances of `"ppi_plusplus"`, `"pdc"`, `"chen"` and
#' `"postpi_analytic"` pool some moments over both samples, and so differ from it a little.
#' The rows of `estfun()` are those of `augment()`.
#'
#' sandwich is refused for clusters, strata, survey designs and finite populations, which `vcov()`
#' has allowed for; and for quantiles, partitions and `"postpi_boot"`, which have no such rows. To
#' allow for clusters, prefer `ipd(cluster = )` to `vcovCL()`: it also corrects for their being few.
#'
#' @section Other results:
#' `modelsummary()` also takes fits with `by`, and the results of [ipd_boot()], [ipd_metrics()],
#' [transport()] and [multi_cate()]. It shows each group's bias before and after [mcboost()], and
#' the overall measures of [audit_calibration()].
#'
#' @section Multinomial models:
#' In emmeans the outcome is one more factor, as in `emmeans(fit, ~ y | x)`; pass `mode = "latent"`
#' for centred log probabilities. modelsummary prints `class:term` as if it were an interaction,
#' unless you pass `coef_rename = identity`.
#'
#' @param object A `rectify_ipd` fit.
#' @param formula. A formula of changes, as in [update.formula()]. On the left, `.` stands for the
#'   outcome and its predictions, so `. - f2 ~ .` adds a prediction.
#' @param ... Arguments of [ipd()] to change, by name.
#' @param evaluate A flag; `FALSE` returns the call.
#' @return `update()` gives a new fit.
#' @examples
#' set.seed(1)
#' d <- simdat(c(300, 300, 2000), model = "logistic")
#' d$band <- cut(d$X2, c(-Inf, -0.5, 0.5, Inf), c("low", "middle", "high"))
#' fit <- ipd(Y - f ~ X1 + band, d, label = set_label)
#' tidy(fit, exponentiate = TRUE)
#' smaller <- update(fit, . ~ . - band)
#'
#' \donttest{
#' if (requireNamespace("lmtest", quietly = TRUE)) lmtest::waldtest(smaller, fit)
#' if (requireNamespace("car", quietly = TRUE)) car::Anova(fit)
#' if (requireNamespace("emmeans", quietly = TRUE)) {
#'   emmeans::emmeans(fit, "band", type = "response")
#' }
#' if (getRversion() >= "4.4" && requireNamespace("marginaleffects", quietly = TRUE)) {
#'   marginaleffects::avg_slopes(fit)
#' }
#' if (requireNamespace("modelsummary", quietly = TRUE)) {
#'   fits <- list(adaptive = fit, `labels alone` = update(fit, method = "classical"))
#'   modelsummary::modelsummary(fits, output = "data.frame")
#' }
#' }
#' @name ipd_ecosystem
NULL

#' @rdname ipd_ecosystem
#' @importFrom stats update
#' @export
update.rectify_ipd <- function(
  object,
  formula., # nolint: object_name_linter.
  ...,
  evaluate = TRUE
) {
  check_flag(evaluate, "evaluate")
  call <- object$call
  if (!missing(formula.)) {
    call$formula <- updated_formula(stats::formula(object), formula.)
  }
  changes <- match.call(expand.dots = FALSE)$...
  if (!all(rlang::have_name(changes))) {
    abort_rectify("argument", "Name each argument that {.fn update} should change.")
  }
  call[names(changes)] <- changes
  if (evaluate) eval(call, parent.frame()) else call
}

#' `update.formula()` would bracket the left side, which makes `y - f` one outcome
#' @param old,new Formulas; the second may be one-sided.
#' @noRd
updated_formula <- function(old, new) {
  if (!rlang::is_formula(new)) {
    abort_argument(new, "formula.", "a formula, such as . ~ . + x")
  }
  before <- split_at_bar(old[[3L]])
  after <- split_at_bar(rlang::f_rhs(new))
  old[[3L]] <- before$covariates
  new[[length(new)]] <- after$covariates
  updated <- stats::update.formula(old, new)
  effects <- if (!is.null(after$effects)) {
    stats::update.formula(call("~", before$effects %||% 1), call("~", after$effects))[[2L]]
  }
  effects <- effects %||% before$effects
  updated[[3L]] <- with_effects(updated[[3L]], if (is.language(effects)) effects)
  updated[[2L]] <- replace_symbols(rlang::f_lhs(new) %||% quote(.), list(. = old[[2L]]))
  updated
}

#' @importFrom stats formula
#' @export
formula.rectify_ipd <- function(x, ...) {
  x <- open_fit(x)
  formula <- outcome_formula(x, x$formula[[2L]])
  formula[[3L]] <- with_effects(formula[[3L]], x$spec$effects$expr)
  formula
}

#' The formula as a model of the outcome alone, which is how other packages read a left side
#' @param fit A `rectify_ipd` fit.
#' @param left Symbol or call.
#' @noRd
outcome_formula <- function(fit, left = split_formula(fit$formula, TRUE)$outcome) {
  rlang::new_formula(left, fit$spec$terms[[2L]], environment(fit$spec$terms))
}

#' @importFrom stats terms
#' @export
terms.rectify_ipd <- function(x, ...) {
  x <- open_fit(x)
  `attr<-`(stats::terms(outcome_formula(x)), "intercept", as.integer(x$covariates$intercept))
}

#' @importFrom stats model.frame
#' @export
model.frame.rectify_ipd <- function(formula, ...) {
  check_no_dots(...)
  fit <- open_fit(formula)
  data <- ipd_data(fit)
  new_frame(lapply(fit$covariates$variables, evaluate, data), nrow(data))
}

#' @importFrom stats model.matrix
#' @export
model.matrix.rectify_ipd <- function(object, data = NULL, ...) {
  fit <- open_fit(object)
  columns <- fit_columns(fit, data)
  kept <- estimated_columns(fit)
  x <- load_columns(columns$x[kept], columns$rows)
  structure(
    x,
    dimnames = list(NULL, fit$covariates$names[kept]),
    assign = fit$covariates$assign[kept]
  )
}

#' Which columns of the model matrix have a coefficient: those that no effect absorbed
#' @inheritParams outcome_formula
#' @noRd
estimated_columns <- function(fit) {
  is.null(fit$spec$effects) | fit$covariates$names %in% names(fit$coefficients)
}

#' @importFrom stats fitted
#' @export
fitted.rectify_ipd <- function(object, ...) {
  check_no_dots(...)
  stats::predict(object, type = "response")
}

#' @importFrom stats weights
#' @export
weights.rectify_ipd <- function(object, ...) {
  fit <- open_fit(object)
  column <- fit$spec$columns$weights
  plain_column(column_values(column, joined_data(fit, column$inputs)))[used_rows(fit)]
}

#' @importFrom stats residuals
#' @export
residuals.rectify_ipd <- function(object, ...) {
  abort_rectify(
    "unsupported",
    c(
      "An {.fn ipd} fit has no residuals, since the unlabeled rows have no outcome.",
      i = "For those of the labeled rows, subtract {.var .fitted} in {.fn augment}."
    )
  )
}

#' @importFrom stats logLik
#' @export
logLik.rectify_ipd <- function(object, ...) {
  abort_rectify(
    "unsupported",
    c(
      "An {.fn ipd} fit has no likelihood.",
      i = "To compare models, use {.fn lmtest::waldtest} or {.fn car::Anova}."
    )
  )
}

#' @importFrom stats anova
#' @export
anova.rectify_ipd <- function(object, ...) {
  logLik.rectify_ipd(object)
}
