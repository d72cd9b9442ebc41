# nolint start: object_name_linter.

#' modelsummary takes its rows from `tidy()` and `glance()`, but rounds only statistics that it
#' knows
#' @exportS3Method modelsummary::glance_custom
#' @noRd
glance_custom.rectify_ipd <- function(x, ...) {
  digits <- c(lambda = 2L, width_ratio = 2L, effective_labels = 0L)
  new_frame(Map(round, glance(x)[names(digits)], digits))
}
# nolint end
