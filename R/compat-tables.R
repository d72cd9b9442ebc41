# What modelsummary reads. It takes estimates from parameters or else from tidy(), and the rows
# below them from performance or else from glance(), and then from glance_custom().

# nolint start: object_name_linter, object_length_linter.

#' @param terms Character vector of row names.
#' @param table Data frame with some of the columns of `tidy()`.
#' @noRd
parameters_table <- function(terms, table) {
  columns <- c(
    Coefficient = "estimate",
    SE = "std.error",
    CI_low = "conf.low",
    CI_high = "conf.high"
  )
  columns <- columns[columns %in% names(table)]
  structure(
    data.frame(Parameter = terms, stats::setNames(table[columns], names(columns))),
    class = c("parameters_model", "data.frame")
  )
}

# For results whose tidy() has no `term`.
parameters_estimates <- function(model, ci = 0.95, exponentiate = FALSE, vcov = NULL, ...) {
  check_no_variance_options(...)
  # modelsummary would take a colon for an interaction.
  terms <- sub(": (.*)", " (\\1)", names(coef_estimates(model)))
  parameters_table(terms, tidy_estimates(model, !is.null(ci), ci, exponentiate, vcov = vcov))
}

#' @exportS3Method parameters::model_parameters
model_parameters.rectify_audit <- function(model, ci = 0.95, ...) {
  table <- measures_table(audit_report(model), 1 - (ci %||% 0.95))
  parameters_table(measure_labels(table), table)
}

#' @exportS3Method parameters::model_parameters
model_parameters.rectify_mcboost <- function(model, ...) {
  bias <- open_fit(model)$bias
  terms <- outer(c("Bias before", "Bias after"), estimate_names(bias), paste, sep = ", ")
  estimate <- c(rbind(bias$bias_before, bias$bias_after))
  parameters_table(c(terms), data.frame(estimate, std.error = NA_real_))
}

#' @exportS3Method parameters::model_parameters
model_parameters.rectify_transport <- parameters_estimates

#' @exportS3Method parameters::model_parameters
model_parameters.rectify_multi_cate <- parameters_estimates

#' @exportS3Method parameters::model_parameters
model_parameters.rectify_ipd_by <- parameters_estimates

#' @exportS3Method parameters::model_parameters
model_parameters.rectify_metrics <- parameters_estimates

# The other rows come from glance_custom(), which modelsummary calls only if there is one here.
performance_rows <- function(model, ...) {
  data.frame(nobs = nobs(model))
}

#' @exportS3Method performance::model_performance
model_performance.rectify_multi_cate <- performance_rows

#' @exportS3Method performance::model_performance
model_performance.rectify_mcboost <- performance_rows

#' @exportS3Method performance::model_performance
model_performance.rectify_audit <- function(model, ...) {
  glance(model)["nobs"]
}

#' @exportS3Method performance::model_performance
model_performance.rectify_metrics <- model_performance.rectify_audit

#' @exportS3Method performance::model_performance
model_performance.rectify_transport <- function(model, ...) {
  data.frame(nobs = glance(model)$source_rows[1L])
}

# The title of each column of glance() that a table shows, and its decimals.
table_rows <- list(
  method = list("Method"),
  model = list("Model"),
  fixed_effects = list("Fixed effects"),
  clusters = list("Clusters"),
  strategy = list("Strategy"),
  learner = list("Learner"),
  shrink = list("Shrunk"),
  n_groups = list("Groups"),
  rows = list("Rows"),
  n_labeled = list("Labeled rows"),
  n_unlabeled = list("Unlabeled rows"),
  source_rows = list("Source rows"),
  target_rows = list("Target rows"),
  trial_rows = list("Trial rows"),
  nboot = list("Resamples"),
  lambda = list("Weight on predictions", 2L),
  width_ratio = list("Width against labels alone", 2L),
  effective_labels = list("Effective labels", 0L),
  source_ess = list("Effective source rows", 0L),
  heterogeneity_p_value = list("p-value for a varying effect", 3L),
  rounds = list("Rounds"),
  loss = list("Loss"),
  held_out = list("Loss is on held-out rows"),
  loss_before = list("Loss before", 4L),
  loss_after = list("Loss after", 4L),
  p.value = list("p-value for calibration", 3L)
)

#' A row that is `NA` is left out, which removes those of `glance()`
#' @param glanced Data frame or list, as from `glance()`.
#' @noRd
titled_rows <- function(glanced) {
  show <- function(name) {
    values <- glanced[[name]]
    digits <- unlist(table_rows[[name]][-1L]) %||% 0L
    text <- switch(
      mode(values),
      numeric = sprintf("%.*f", digits, values),
      logical = ifelse(values, "yes", "no"),
      values
    )
    if (grepl("p.value$", name)) {
      text[which(values < 10^-digits)] <- paste0("<", 10^-digits)
    }
    if (anyNA(values)) NA else toString(unique(text))
  }
  shown <- intersect(names(table_rows), names(glanced))
  new_frame(c(
    lapply(glanced[names(glanced) != "nobs"], function(column) NA),
    stats::setNames(lapply(shown, show), vapply(table_rows[shown], `[[`, "", 1L)),
    if (isFALSE(glanced[["valid"]])) list(`Valid intervals` = "no")
  ))
}

glance_titled <- function(x, ...) {
  titled_rows(glance(x))
}

#' @exportS3Method modelsummary::glance_custom
glance_custom.rectify_metrics <- glance_titled

#' @exportS3Method modelsummary::glance_custom
glance_custom.rectify_mcboost <- glance_titled

#' @exportS3Method modelsummary::glance_custom
glance_custom.rectify_audit <- function(x, ...) {
  glanced <- glance(x)
  titled_rows(c(glanced, rows = glanced$nobs))
}

#' @exportS3Method modelsummary::glance_custom
glance_custom.rectify_ipd <- glance_titled

#' @exportS3Method modelsummary::glance_custom
glance_custom.rectify_boot <- glance_titled

#' @exportS3Method modelsummary::glance_custom
glance_custom.rectify_transport <- glance_titled

#' @exportS3Method modelsummary::glance_custom
glance_custom.rectify_multi_cate <- glance_titled

# nolint end
