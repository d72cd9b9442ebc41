#' Take `outcome - prediction ~ covariates` apart
#' @param formula Two-sided formula.
#' @return A list of `outcome` (an expression), `predictions` (a list of them, perhaps empty),
#'   `covariates` (the right side) and `env`.
#' @noRd
split_formula <- function(formula) {
  if (missing(formula) || !rlang::is_formula(formula, lhs = TRUE)) {
    abort_rectify(
      "formula",
      "{.arg formula} must look like {.code outcome - prediction ~ x1 + x2}."
    )
  }
  outcome <- formula[[2L]]
  if (is.call(outcome) && identical(outcome[[1L]], quote(`(`))) {
    outcome <- outcome[[2L]]
  }
  predictions <- list()
  while (is.call(outcome) && length(outcome) == 3L && identical(outcome[[1L]], quote(`-`))) {
    predictions <- c(list(outcome[[3L]]), predictions)
    outcome <- outcome[[2L]]
  }
  list(
    outcome = outcome,
    predictions = predictions,
    covariates = formula[[3L]],
    env = environment(formula) %||% baseenv()
  )
}

#' The terms of the right side, with `.` standing for every column that has no other role
#' @param parts Result of [split_formula()].
#' @param data Plain data frame.
#' @param reserved Character vector of further columns that `.` leaves out.
#' @noRd
covariate_terms <- function(parts, data, reserved = character()) {
  formula <- call("~", parts$covariates)
  attributes(formula) <- list(class = "formula", .Environment = parts$env)
  free <- NULL
  if ("." %in% all.vars(formula)) {
    left <- unlist(lapply(c(parts$outcome, parts$predictions), all.vars))
    free <- new_frame(.subset(data, setdiff(names(data), c(left, reserved, ""))), nrow(data))
    if (!length(free)) abort_rectify("formula", "No column is left for {.code .} to stand for.")
  }
  tryCatch(stats::terms.formula(formula, data = free), error = function(error) {
    abort_rectify("formula", "Can't read the right side of {.arg formula}.", parent = error)
  })
}
