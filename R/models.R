# The models of ipd(), and what each can do.

#' @param title Function of the outcome and the options that says what is estimated.
#' @param family String; the name of its loss in src/family.
#' @param most_classes Number; how many classes the outcome may have.
#' @param lowest Number; the least that a numeric outcome may be.
#' @param has_covariates,has_offset Flags; may the formula have them?
#' @param has_classes Flag; is the mean a probability of classes, even when they come as numbers?
#' @param by_class Flag; does each class but the first have coefficients of its own?
#' @param is_quantile Flag; is it fitted to the indicator of the outcome's lying below a value?
#' @param ratio String that names an exponentiated coefficient, or `NULL`.
#' @noRd
new_model <- function(
  title,
  family = "gaussian",
  most_classes = 0,
  lowest = -Inf,
  has_covariates = TRUE,
  has_offset = has_covariates,
  has_classes = FALSE,
  by_class = FALSE,
  is_quantile = FALSE,
  ratio = NULL
) {
  as.list(environment())
}

models <- list(
  mean = new_model(
    function(y, options) paste(if (y$is_numeric) "Mean of" else "Share of each class of", y$name),
    most_classes = Inf,
    has_covariates = FALSE
  ),
  quantile = new_model(
    function(y, options) paste("The", options$q, "quantile of", y$name),
    has_covariates = FALSE,
    is_quantile = TRUE
  ),
  ols = new_model(
    function(y, options) {
      paste("Linear regression (ols) of", if (y$is_numeric) y$name else describe_event(y))
    },
    most_classes = 2
  ),
  logistic = new_model(
    function(y, options) paste("Logistic regression of", describe_event(y), against_baseline(y)),
    family = "binomial",
    most_classes = 2,
    has_classes = TRUE,
    ratio = "Odds ratio"
  ),
  poisson = new_model(
    function(y, options) paste("Poisson regression of", y$name),
    family = "poisson",
    lowest = 0,
    ratio = "Rate ratio"
  ),
  multinomial = new_model(
    function(y, options) paste("Multinomial regression of", y$name, against_baseline(y)),
    family = "multinomial",
    most_classes = Inf,
    has_offset = FALSE,
    has_classes = TRUE,
    by_class = TRUE,
    ratio = "Odds ratio"
  )
)

#' @param outcome Result of [learn_outcome()].
#' @noRd
describe_event <- function(outcome) {
  paste(outcome$name, "=", double_quote(outcome$classes[2L]))
}

#' @inheritParams describe_event
#' @noRd
against_baseline <- function(outcome) {
  paste("against", double_quote(outcome$classes[1L]))
}

#' Learn an outcome as a model reads it, choosing the model if none is named
#' @inheritParams learn_variable
#' @param model String or `NULL`.
#' @return A result of [learn_outcome()], with the `model`, and `outputs`: the positions of the
#'   classes that have a column.
#' @noRd
model_outcome <- function(expression, x, rows, model) {
  name <- expression$name
  model <- model %||% choose_model(expression, x, rows)
  traits <- models[[model]]
  x <- as_modelled(x, rows, name, model)
  is_mean <- !traits$has_covariates && !traits$is_quantile
  outcome <- learn_outcome(expression, x, rows, keeps_unseen = is_mean)
  if (is.factor(x) && length(outcome$classes) > traits$most_classes) {
    abort_rectify(
      "outcome",
      c(
        "The {model} model can't take {.var {name}}, which has {length(outcome$classes)} \\
         classes: {.val {first_few(outcome$classes)}}.",
        i = "For classes use \"multinomial\" or \"mean\"; otherwise convert it to numbers."
      )
    )
  }
  seen <- if (is.factor(x)) observed_classes(x, rows) else unclass(in_rows(x, rows))
  if (all(seen == seen[1L]) && !(is_mean && length(outcome$classes))) {
    abort_constant_outcome(name, seen[1L])
  }
  if (traits$is_quantile || traits$has_classes && is.null(outcome$classes)) {
    outcome["classes"] <- list(if (traits$has_classes) c("0", "1"))
  }
  outcome$model <- model
  outcome$is_numeric <- outcome$is_numeric && !traits$by_class
  classes <- seq_along(outcome$classes)
  outcome$outputs <- if (outcome$is_numeric) {
    2L
  } else if (is_mean) {
    classes
  } else {
    classes[-1L]
  }
  outcome
}

#' @inheritParams model_outcome
#' @noRd
choose_model <- function(expression, x, rows) {
  if (is.factor(x)) {
    return(if (length(observed_classes(x, rows)) > 2L) "multinomial" else "logistic")
  }
  check_not_codes(expression, x, rows, "Or name the `model`.")
  if (is_zero_one(in_rows(x, rows))) "logistic" else "ols"
}

#' Codes as classes, or value labels as the numbers beneath them, as the model needs
#' @inheritParams model_outcome
#' @param name String; the outcome's name.
#' @noRd
as_modelled <- function(x, rows, name, model) {
  traits <- models[[model]]
  if (is.numeric(attr(x, "source")) && !traits$has_classes && is.finite(traits$most_classes)) {
    x <- cast_numbers(x)
  }
  if (is.factor(x) || !traits$has_classes && traits$lowest == -Inf) {
    return(x)
  }
  y <- as.vector(unclass(in_rows(x, rows)))
  if (min(y) < traits$lowest) {
    abort_rectify(
      "outcome",
      "The {model} model needs counts, but {.var {name}} goes down to {min(y)}."
    )
  }
  if (!traits$has_classes || !traits$by_class && min(y) >= 0 && max(y) <= 1) {
    return(x)
  }
  if (any(y != round(y))) {
    abort_rectify(
      "outcome",
      c(
        "The {model} model needs classes, but {.var {name}} holds values such as \\
         {y[y != round(y)][1]}.",
        i = "For a measurement, use {.code model = \"ols\"}."
      )
    )
  }
  as_category(x)
}

#' @param model String.
#' @param blueprint Result of [learn_model_matrix()].
#' @noRd
check_model_takes <- function(model, blueprint) {
  traits <- models[[model]]
  if (!traits$has_covariates && !identical(blueprint$names, "(Intercept)")) {
    abort_rectify(
      "formula",
      c(
        "A {model} takes no covariates: write the right side as {.code ~ 1}.",
        i = if (traits$is_quantile) {
          "For quantile regression, use {.code ipd_boot(function(d) coef(quantreg::rq(y ~ x, data \\
           = d)), data, predicted = c(y = \"f\"))}."
        } else {
          "For a mean in each group, use {.code by = ~group}."
        }
      )
    )
  }
  if (!traits$has_offset && length(blueprint$offsets)) {
    abort_rectify("formula", "The {model} model takes no {.fn offset}.")
  }
}

#' The names of the C families for the model and for recalibrating its predictions
#' @param outcome Result of [model_outcome()].
#' @noRd
outcome_families <- function(outcome) {
  traits <- models[[outcome$model]]
  is_bounded <- traits$is_quantile || !is.null(outcome$classes)
  list(model_family = traits$family, outcome_family = if (is_bounded) "binomial" else traits$family)
}

#' Are the coefficients the shares of classes?
#' @inheritParams outcome_families
#' @noRd
estimates_shares <- function(outcome) {
  !models[[outcome$model]]$has_covariates && !is.null(outcome$classes)
}

#' @inheritParams outcome_families
#' @param columns Character vector; the names of the model matrix's columns.
#' @noRd
coefficient_names <- function(outcome, columns) {
  traits <- models[[outcome$model]]
  classes <- outcome$classes[outcome$outputs]
  if (traits$by_class) {
    paste(rep(classes, each = length(columns)), columns, sep = ":")
  } else if (traits$has_covariates) {
    columns
  } else if (outcome$is_numeric) {
    outcome$model
  } else {
    classes
  }
}
