# Opening a fit, which may have been saved by any release and damaged since. R checks the version
# and the shape of what it reads; C checks the bounds of what it reads.

format_version <- 2L

#' A fit in the current format, or else an error
#' @param fit Anything.
#' @param classes Character vector of the classes that it may have.
#' @noRd
open_fit <- function(fit, classes = names(fit_shapes)) {
  kind <- classes[classes %in% class(fit)][1L]
  if (!is.list(fit) || is.na(kind)) {
    abort_argument(fit, "fit", paste0("a result of ", sub("rectify_", "", classes[1L]), "()"))
  }
  if (kind == "rectify_ipd" && inherits(fit, "rectify_ipd_by")) {
    abort_rectify(
      "unsupported",
      c(
        "This needs a fit without {.arg by}.",
        i = "To compare groups, use {.fn tidy}, {.fn vcov}, {.fn ranks} or marginaleffects."
      )
    )
  }
  version <- fit[["format_version"]]
  require_field(is_count(version), "format_version")
  if (version > format_version) {
    abort_rectify(
      "version",
      c(
        "This fit was saved in format {version}, and this version of {.pkg rectify} reads up to \\
         format {format_version}.",
        i = "Update the package."
      )
    )
  }
  if (version < format_version) {
    fit <- tryCatch(migrate_format_1(fit, kind), error = function(error) {
      abort_rectify("malformed", "This saved fit is damaged; fit it again.", parent = error)
    })
  }
  check_shape(fit, fit_shapes[[kind]], "fit")
  fit
}

# A *shape* is a predicate, a named list with the shape of each field, or a result of each(). An
# unnamed entry of a list is a predicate of the whole, which is tried after the fields before it.

#' @param x Anything.
#' @param shape A shape.
#' @param field String; the name of `x`.
#' @noRd
check_shape <- function(x, shape, field) {
  if (is.function(shape)) {
    return(require_field(shape(x), field))
  }
  require_field(is.list(x), field)
  names <- rlang::names2(shape)
  for (k in seq_along(shape)) {
    is_field <- nzchar(names[k])
    check_shape(if (is_field) x[[names[k]]] else x, shape[[k]], if (is_field) names[k] else field)
  }
}

#' @param valid Flag, or anything else for invalid.
#' @inheritParams check_shape
#' @noRd
require_field <- function(valid, field) {
  isTRUE(valid) || abort_malformed(field)
}

#' The shape of a list whose elements all have one shape
#' @inheritParams check_shape
#' @noRd
each <- function(shape, field) {
  function(x) {
    is.list(x) && is.list(lapply(x, check_shape, shape, field))
  }
}

#' The shape of something that may be `NULL`
#' @inheritParams check_shape
#' @noRd
optional <- function(shape, field = "fit") {
  function(x) is.null(x) || !isFALSE(check_shape(x, shape, field))
}

#' @param choices Character vector.
#' @noRd
one_of <- function(choices) {
  function(x) rlang::is_string(x, choices)
}

#' @inheritParams check_shape
#' @noRd
is_number <- function(x) {
  is.numeric(x) && length(x) == 1L && is.finite(x)
}

#' @inheritParams check_shape
#' @noRd
is_count <- function(x) {
  is_number(x) && x >= 0 && x < 2^53
}

#' @inheritParams check_shape
#' @noRd
is_finite <- function(x) {
  is.double(x) && length(x) > 0L && all(is.finite(x))
}

#' @inheritParams check_shape
#' @noRd
is_text <- function(x) {
  is.character(x) && !anyNA(x)
}

#' C checks only the last row number against a column's length
#' @inheritParams check_shape
#' @noRd
is_row_set <- function(x) {
  if (is.integer(x)) isFALSE(is.unsorted(c(0L, x), strictly = TRUE)) else is_count(x) && x < 2^31
}

expression_shape <- list(
  name = function(x) rlang::is_string(x),
  expr = is.language,
  inputs = is_text,
  input_types = optional(each(list(type = one_of(names(column_types)), width = is_count), "type")),
  scope = optional(each(is.list, "scope"))
)

variable_shape <- c(
  expression_shape,
  list(
    type = one_of(names(column_types)),
    width = is_count,
    levels = optional(is_text, "levels"),
    classes = optional(is_text, "classes"),
    contrasts = optional(is.matrix, "contrasts")
  )
)

blueprint_shape <- list(
  variables = each(variable_shape, "variables"),
  terms = each(function(x) is.integer(x) && all(x %in% 1:2) && length(names(x)) > 0L, "terms"),
  function(x) all(unlist(lapply(x$terms, names)) %in% names(x$variables))
)

features_shape <- c(
  blueprint_shape,
  list(variables = each(list(has_missing = function(x) rlang::is_bool(x)), "variables"))
)

calibration_blueprint_shape <- list(
  outcome = c(variable_shape, mean = is_finite, horizon = optional(is_number, "horizon")),
  score = optional(expression_shape, "score"),
  features = features_shape,
  groups = optional(features_shape, "groups"),
  function(x) length(x$outcome$mean) == length(outcome_outputs(x$outcome))
)

initial_shape <- list(
  kind = one_of(c("score", "constant", "function", "model", "learner")),
  mean = optional(is_finite, "mean")
)

calibration_shape <- list(
  layer = list(
    family = one_of(c("gaussian", "binomial", "multinomial")),
    update = one_of(c("link", "additive", "multiplicative")),
    center = is_number,
    scale = is_count,
    steps = each(list(round = is_count), "steps")
  ),
  auditors = each(is.function, "auditors"),
  history = list(
    is.data.frame,
    round = is.numeric,
    training_loss = is.numeric,
    held_out_loss = is.numeric
  ),
  function(x) all(c(nrow(x$history), lengths(x$history)) == count_rounds(x$layer) + 1L)
)

# A calibration in a fit of treatment effects.
stage_shape <- c(
  calibration_shape,
  list(
    rival = optional(c(calibration_shape, start = is_number), "rival"),
    direct = optional(c(calibration_shape, start = is_number), "direct"),
    arms = optional(list(control = calibration_shape, treated = calibration_shape), "arms"),
    blend = optional(list(weights = is_finite, intercept = is_number), "blend"),
    function(x) {
      candidates <- c("corrected", if (!is.null(x$direct)) c("before", "arms", "direct"))
      is.null(x$blend) ||
        identical(names(x$blend$weights), candidates) &&
          identical(names(x$arms), c("control", "treated"))
    }
  )
)

estimates_shape <- list(
  coefficients = function(x) is_finite(x) && !is.null(names(x)),
  se = function(x) is_finite(x) && all(x >= 0),
  df = function(x) is.double(x) && length(x) > 0L && all(x > 0),
  n = is_count,
  N = is_count,
  omitted = function(x) is.numeric(x) && !anyNA(x),
  options = list(
    alpha = function(x) is_count(x) && x < 1,
    alternative = one_of(c("two-sided", "less", "greater"))
  ),
  function(x) {
    sizes <- c(lengths(x[c("se", "p_value", "labels_alone_se")]), NROW(x$ci), dim(x$vcov))
    is.double(x$p_value) &&
      is.double(x$labels_alone_se) &&
      identical(unname(sizes), rep(length(x$coefficients), 6L))
  }
)

# What every fit of ipd() has, with `by` or without.
ipd_shape <- list(
  method = function(x) rlang::is_string(x, names(ipd_methods)),
  model = one_of(names(models)),
  set_aside = optional(is_number, "set_aside"),
  clusters = is_count,
  strata = is_count,
  is_proportion = function(x) rlang::is_bool(x),
  formula = function(x) rlang::is_formula(x),
  options = list(small_sample = function(x) rlang::is_bool(x)),
  outcome = c(variable_shape, model = one_of(names(models)), is_numeric = function(x) {
    rlang::is_bool(x)
  }),
  covariates = c(blueprint_shape, names = is_text, offsets = is.integer),
  spec = list(data = is.data.frame, columns = is.list, terms = function(x) {
    rlang::is_formula(x)
  }),
  labeled_rows = is_row_set,
  unlabeled_rows = optional(is_row_set, "unlabeled_rows")
)

fit_shapes <- list(
  rectify_ipd = c(
    estimates_shape,
    ipd_shape,
    list(
      lambda = is_number,
      direct_share = is_number,
      labeled_by = optional(is_text, "labeled_by"),
      second_clusters = optional(is_count, "second_clusters"),
      effect_levels = optional(is.integer, "effect_levels"),
      inversion = optional(function(x) is.double(x) && length(x) == 4L, "inversion"),
      unsupported = optional(
        function(x) all(is_text(x), x %in% names(unsupported_reasons)),
        "unsupported"
      ),
      skewness = optional(is_finite, "skewness"),
      unseen = optional(function(x) is.double(x) && is.matrix(x) && all(x >= 0), "unseen"),
      function(x) length(x$df) == length(x$se),
      # Format 1 had symmetric intervals, and neither field.
      function(x) {
        is.null(x$skewness) ||
          identical(c(length(x$skewness), dim(x$unseen)), c(length(x$se), length(x$se), 2L))
      }
    )
  ),
  rectify_metrics = c(
    estimates_shape[c("n", "N", "omitted")],
    list(
      accuracy = shares_shape(1L),
      tables = each(list(shares = shares_shape(3L), correlation = is_finite), "tables"),
      function(x) length(names(x$tables)) > 0L,
      names = function(x) is_text(x) && identical(names(x), c("outcome", "prediction")),
      design = is_text,
      abstentions = is_text,
      errors = is_count,
      sample_size = is_count,
      method = one_of(c("adaptive", "classical")),
      options = estimates_shape$options["alpha"]
    )
  ),
  rectify_ipd_by = c(
    ipd_shape,
    estimates_shape[c("n", "N", "omitted", "options")],
    list(
      coefficients = function(x) is.double(x) && length(x) > 1L && !is.null(names(x)),
      shrink = function(x) rlang::is_bool(x),
      by_group = list(is.data.frame, variable = is_text, level = is.character),
      spec = list(
        by = list(variables = each(expression_shape, "by"), terms = each(is.integer, "by"))
      ),
      function(x) {
        numbers <- c(
          x[c("se", "df", "skewness")],
          x$by_group[c("labeled", "prediction", "own_weight")]
        )
        pairs <- Filter(length, x[c("unseen", "limits", "inversion", "vcov")])
        sizes <- c(lengths(numbers), vapply(pairs, NROW, 0L), lengths(x[c("unseen", "limits")]) / 2)
        all(vapply(c(numbers, pairs), is.double, NA), sizes == length(x$coefficients))
      }
    )
  ),
  rectify_boot = c(
    estimates_shape,
    list(
      nboot = is_count,
      failed = is_count,
      lambda = is_finite,
      draws = is_finite,
      labels_alone_draws = is_finite,
      function(x) {
        identical(
          c(ncol(x$draws), ncol(x$labels_alone_draws), length(x$lambda)),
          rep(length(x$se), 3L)
        )
      }
    )
  ),
  rectify_mcboost = c(
    list(blueprint = calibration_blueprint_shape, initial = initial_shape),
    list(rows = is_count, bias = is.data.frame),
    calibration_shape
  ),
  rectify_multi_cate = list(
    blueprint = calibration_blueprint_shape,
    treatment = list(classes = function(x) length(x) == 2L),
    strategy = one_of(c("dr", "t")),
    learners = list(control = initial_shape, treated = initial_shape),
    corrections = each(each(stage_shape, "corrections"), "corrections"),
    arm_sources = optional(list(control = is.list, treated = is.list), "arm_sources"),
    heterogeneity_p_value = optional(is_count, "heterogeneity_p_value"),
    rows = function(x) is.integer(x) && identical(colnames(x), c("control", "treated")),
    overlap = list(
      share = is_number,
      model = optional(
        c(calibration_shape, start = function(x) is_number(x) && x > 0 && x < 1),
        "model"
      ),
      function(x) is.null(x[["model"]]) || is_count(x$outcome_sd)
    ),
    effects = list(is.data.frame, estimate = is.numeric, std.error = is.numeric, df = is.numeric),
    function(x) {
      parts <- if (x$strategy == "t") c("control", "treated") else "effect"
      identical(names(x$corrections), parts) &&
        identical(names(x$sources), parts) &&
        all(lengths(x$corrections) > 0L)
    }
  )
)
