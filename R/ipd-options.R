#' @param title String for the print-out.
#' @param models Character vector of the models for which the method is defined, or `NULL` for all.
#' @param honours Character vector of the options that it can honour.
#' @param takes_shares Flag; is it defined for the shares of several classes?
#' @noRd
describe_method <- function(title, models = NULL, honours = any_design, takes_shares = TRUE) {
  list(title = title, models = models, honours = honours, takes_shares = takes_shares)
}

any_sample <- c("label_prob", "cluster", "strata", "survey", "partitions", "finite")
any_design <- c(any_sample, "predicted")
any_input <- c(any_design, "effects", "several", "auxiliary")
smooth_models <- c("mean", "ols", "logistic", "poisson", "multinomial")

ipd_methods <- list(
  adaptive = describe_method(
    "adaptive PPI",
    honours = c(any_input, "lambda", "coord", "by", "shrink")
  ),
  ppi_plusplus = describe_method("PPI++", honours = c(any_design, "lambda", "coord", "by")),
  ppi = describe_method("PPI", honours = c(any_design, "by")),
  dsl = describe_method("design-based supervised learning", honours = c(any_design, "effects")),
  pspa = describe_method("PSPA"),
  pdc = describe_method("prediction de-correlation"),
  chen = describe_method("Chen and Chen's estimator", smooth_models),
  ppi_a = describe_method("PPI on all rows", c("mean", "ols"), any_sample),
  postpi_analytic = describe_method("analytic PostPI", c("mean", "ols"), any_sample, FALSE),
  postpi_boot = describe_method("bootstrap PostPI", smooth_models, "nboot", FALSE),
  classical = describe_method("the labels alone", honours = c(any_input, "by")),
  naive = describe_method(
    "the naive method",
    honours = c(setdiff(any_design, c("label_prob", "finite")), "effects")
  )
)

#' Check the arguments of [ipd()] that do not describe the data
#' @inheritParams ipd
#' @param nboot Whole number, or `NULL`.
#' @param lhat Number, or `NULL`.
#' @noRd
ipd_options <- function(
  ...,
  method,
  model,
  alpha,
  alternative,
  q,
  lambda,
  coord,
  small_sample,
  finite = FALSE,
  nboot = NULL,
  lhat = NULL
) {
  if (...length()) {
    check_no_foreign_options(...names())
    check_no_dots(..., .known = names(formals(ipd)))
  }
  if (!is.null(lhat) && !is.null(lambda)) {
    abort_rectify("option", "{.arg lhat} is another name for {.arg lambda}; give only one of them.")
  }
  lambda <- lambda %||% lhat
  check_choice(method, "method", names(ipd_methods))
  if (!is.null(model)) {
    check_choice(model, "model", names(models))
  }
  check_number(alpha, "alpha", 0, 1, open = TRUE)
  check_number(q, "q", 0, 1, open = TRUE)
  check_flag(small_sample, "small_sample")
  if (!is.null(lambda)) {
    check_number(lambda, "lambda", 0, 1)
  }
  if (!is.null(lambda) && !is.null(coord)) {
    abort_rectify(
      "option",
      "{.arg coord} steers the tuning of {.arg lambda}; give only one of them."
    )
  }
  if (q != 0.5 && (is.null(model) || !models[[model]]$is_quantile)) {
    abort_rectify("option", "{.arg q} needs {.code model = \"quantile\"}.")
  }
  resamples <- "nboot" %in% ipd_methods[[method]]$honours
  if (!is.null(nboot) && !resamples) {
    abort_rectify("option", "{.arg nboot} needs {.code method = \"postpi_boot\"}.")
  }
  list(
    method = method,
    model = model,
    alpha = alpha,
    alternative = check_alternative(alternative),
    q = q,
    lambda = lambda,
    coord = coord,
    small_sample = small_sample,
    finite = check_flag(finite, "finite"),
    nboot = if (resamples) check_number(nboot %||% 100L, "nboot", 10, 1e5, whole = TRUE) else 0L
  )
}

#' Options of CRAN's ipd package that have no counterpart of that name
#' @param given Character vector of argument names.
#' @noRd
check_no_foreign_options <- function(given) {
  foreign <- given[
    given %in% c("w_l", "w_u", "n_t", "scale_se", "se_type", "rel_func", "exact_grid", "original")
  ]
  if (length(foreign)) {
    abort_rectify(
      "argument",
      c(
        "{.arg {foreign}} belong{?s/} to the ipd package, not to rectify.",
        i = "Pass weights as a column in {.arg weights}, and drop the rest.",
        i = "See {.code vignette(\"migrating\", package = \"rectify\")}."
      )
    )
  }
}

#' @param options List of a fit's options, which lacks `finite` if it was saved in format 1.
#' @noRd
is_finite_population <- function(options) {
  any(options[["finite"]])
}

#' @inheritParams is_finite_population
#' @param design A design.
#' @noRd
check_finite_has_no_survey <- function(options, design) {
  if (is_finite_population(options) && !is.null(design$survey)) {
    abort_rectify(
      "option",
      c(
        "A survey design is a sample, but {.arg finite} says that the rows are the population.",
        i = "For a sample from a finite population, give {.fn svydesign} its {.arg fpc}."
      )
    )
  }
}

#' Refuse an option that the method would ignore
#' @inheritParams fit_ipd
#' @noRd
check_method_honours <- function(options, spec) {
  check_finite_has_no_survey(options, spec)
  check_crossed_design(options, spec)
  given <- c(
    effects = !is.null(spec$effects),
    finite = is_finite_population(options),
    by = has_by(options),
    shrink = isTRUE(options[["shrink"]]),
    lambda = !is.null(options$lambda),
    coord = !is.null(options$coord),
    survey = !is.null(spec$survey),
    label_prob = !is.null(spec$columns$label_prob),
    cluster = !is.null(spec$columns$cluster),
    strata = !is.null(spec$columns$strata),
    predicted = length(spec$predicted) > 0L,
    several = length(spec$predictions) > 1L,
    auxiliary = !is.null(spec$auxiliary),
    partitions = is_partitions(spec$unlabeled)
  )
  refused <- given & !match(names(given), ipd_methods[[options$method]]$honours, 0L)
  if (any(refused)) {
    option <- names(given)[refused][1L]
    able <- names(Filter(function(method) option %in% method$honours, ipd_methods))
    what <- switch(
      option,
      effects = "absorbed effects (`|`)",
      several = "several predictions",
      survey = "a survey design",
      predicted = "covariates in `predicted`",
      partitions = "`partitions()`",
      backquote(option)
    )
    abort_rectify(
      "option",
      c("Method {.val {options$method}} can't use {what}.", i = "These can: {.val {able}}.")
    )
  }
}

#' @param method String.
#' @param outcome Result of [model_outcome()].
#' @noRd
check_method_fits_model <- function(method, outcome) {
  is_shares <- estimates_shares(outcome) && !outcome$is_numeric
  is_defined <- function(entry) {
    outcome$model %in% (entry$models %||% names(models)) && (entry$takes_shares || !is_shares)
  }
  if (!is_defined(ipd_methods[[method]])) {
    what <- if (is_shares) "class shares" else paste("the", outcome$model, "model")
    able <- names(Filter(is_defined, ipd_methods))
    abort_rectify(
      "option",
      c("Method {.val {method}} is not defined for {what}.", i = "These are: {.val {able}}.")
    )
  }
}
