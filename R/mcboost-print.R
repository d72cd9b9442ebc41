#' @export
print.rectify_mcboost <- function(x, ...) {
  writeLines(describe_mcboost(x))
  invisible(x)
}

#' @export
print.rectify_mcboost_summary <- function(x, digits = 3, ...) {
  rows <- if (x$is_new) "the new rows" else "the fit's own rows"
  writeLines(c(x$heading, "", paste0("Bias (prediction less outcome) in ", rows, ":")))
  print_rounded(x$bias, digits)
  invisible(x)
}

#' @param fit Object of class `rectify_mcboost`.
#' @return Character vector of lines.
#' @noRd
describe_mcboost <- function(fit) {
  validate_mcboost(fit)
  blueprint <- fit$blueprint
  outcome <- blueprint$outcome
  design <- c(
    paste0(format_count(nobs(fit)), if (isTRUE(fit$is_weighted)) ", weighted"),
    if (!is.null(fit$clusters)) paste("in", format_count(fit$clusters), "clusters")
  )
  c(
    paste(
      "Multicalibrated",
      switch(
        outcome$type,
        binary = paste0("probability that ", outcome$name, " is ", outcome$classes[2L]),
        continuous = paste("prediction of", outcome$name),
        multiclass = paste("probabilities of", length(outcome$classes), "classes of", outcome$name)
      )
    ),
    labelled_lines(c(
      Initial = describe_initial(fit$initial, blueprint),
      Rows = paste(design, collapse = ", "),
      Features = describe_variables(blueprint$features),
      Groups = if (length(blueprint$groups)) describe_variables(blueprint$groups),
      Rounds = describe_rounds(fit, fit$max_iter),
      Loss = describe_loss(fit),
      Embedded = describe_embedded(fit$initial, fit$auditors)
    ))
  )
}

#' @param entries A blueprint of features.
#' @noRd
describe_variables <- function(entries) {
  names <- vapply(entries, `[[`, "", "name")
  shown <- if (length(names) > 6L) c(first_few(names), paste(length(names) - 5L, "more")) else names
  incomplete <- sum(vapply(entries, function(entry) isTRUE(entry$has_missing), NA))
  paste0(
    if (length(names)) paste(shown, collapse = ", ") else "none",
    if (incomplete > 0L) paste0(" (", incomplete, " with missing values)")
  )
}

#' @inheritParams validate_initial
#' @noRd
describe_initial <- function(initial, blueprint) {
  switch(
    initial$kind,
    score = paste("the scores in", blueprint$score$name),
    constant = "the outcome's mean",
    model = paste("a fitted", class(initial$model)[1L]),
    learner = paste("a", initial$learner, "fitted here, audited out of fold"),
    "a function"
  )
}

#' @inheritParams loss_summary
#' @param max_iter Number.
#' @noRd
describe_rounds <- function(calibration, max_iter) {
  auditors <- as.character(calibration$history$auditor[-1L])
  if (!length(auditors)) {
    return("none, so the predictions are unchanged")
  }
  runs <- rle(auditors)
  paste0(
    paste(runs$lengths, runs$values, collapse = ", "),
    "; ",
    calibration$layer$update,
    " updates",
    if (isTRUE(length(auditors) == max_iter)) "; stopped by max_iter"
  )
}

#' @inheritParams loss_summary
#' @noRd
describe_loss <- function(calibration) {
  losses <- loss_summary(calibration)
  shown <- format(c(losses$loss_before, losses$loss_after), digits = 4, trim = TRUE)
  where <- if (losses$held_out) "held out" else "on the fitted rows"
  paste0(shown[1L], " before, ", shown[2L], " after (", losses$loss, ", ", where, ")")
}

#' @param initial An initial predictor.
#' @param auditors List of functions.
#' @noRd
describe_embedded <- function(initial, auditors) {
  is_own <- initial$kind == "learner" && !is.function(initial$model)
  given <- c(
    if (!is_own && !is.null(initial$model)) "the initial predictor",
    if (length(auditors)) "your auditors"
  )
  parts <- c(
    if (is_own && identical(initial$learner, "forest")) {
      "a forest, whose leaves reflect few rows each"
    },
    if (length(given)) paste0(paste(given, collapse = " and "), ", which may hold data")
  )
  if (length(parts)) paste(parts, collapse = "; ")
}
