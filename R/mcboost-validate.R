# A saved fit may have come from anywhere. These check what R reads; C checks the steps.

#' @param valid Flag, or anything else for invalid.
#' @param field String.
#' @noRd
require_field <- function(valid, field) {
  if (!isTRUE(valid)) abort_malformed(field)
}

#' @param x Any object.
#' @param test Function of one element that returns a flag.
#' @noRd
is_list_of <- function(x, test) {
  is.list(x) && all(vapply(x, function(element) isTRUE(test(element)), NA))
}

#' @inheritParams is_list_of
#' @noRd
is_finite_number <- function(x) {
  is.numeric(x) && length(x) == 1L && is.finite(x)
}

#' @param saved A fit, or its layer.
#' @noRd
check_format_version <- function(saved) {
  require_field(is.list(saved) && is_finite_number(saved[["format_version"]]), "format_version")
  if (saved[["format_version"]] != layer_format_version) {
    abort_rectify(
      "version",
      c(
        "This fit was saved in format {saved$format_version}, and this version of
         {.pkg rectify} reads format {layer_format_version}.",
        i = "Update the package, or fit the model again."
      )
    )
  }
}

#' @param fit Object of class `rectify_mcboost`.
#' @noRd
validate_mcboost <- function(fit) {
  check_format_version(fit)
  validate_blueprint(fit$blueprint)
  validate_initial(fit$initial, fit$blueprint)
  validate_calibration(fit)
  invisible(fit)
}

#' @param blueprint The `blueprint` of [read_boost_data()].
#' @noRd
validate_blueprint <- function(blueprint) {
  require_field(is.list(blueprint) && is.list(blueprint$outcome), "blueprint")
  outcome <- blueprint$outcome
  classes <- if (is.character(outcome$classes)) min(length(outcome$classes), 3L) else 0L
  type <- c("continuous", NA, "binary", "multiclass")[classes + 1L]
  require_field(identical(outcome$type, type) && rlang::is_string(outcome$name), "outcome")
  for (field in c("features", "groups")) {
    entries <- blueprint[[field]]
    require_field(is_list_of(entries, is_blueprint_entry), field)
    crosses <- lapply(entries, `[[`, "crosses")
    variables <- vapply(entries[lengths(crosses) == 0L], `[[`, "", "name")
    require_field(!is.unsorted(lengths(crosses) > 0L) && all(unlist(crosses) %in% variables), field)
  }
}

#' @param entry Any object.
#' @noRd
is_blueprint_entry <- function(entry) {
  if (!is.list(entry) || !rlang::is_string(entry[["name"]])) {
    return(FALSE)
  }
  if (!is.null(entry$crosses)) {
    return(is.character(entry$crosses) && length(entry$crosses) > 1L)
  }
  is.language(entry$expr) &&
    is_finite_number(entry$width) &&
    rlang::is_bool(entry$has_missing) &&
    (is.null(entry$levels) || is.character(entry$levels) && !anyNA(entry$levels))
}

#' @param initial An initial predictor.
#' @inheritParams validate_blueprint
#' @noRd
validate_initial <- function(initial, blueprint) {
  require_field(is.list(initial) && rlang::is_string(initial$kind), "initial")
  score <- blueprint$score
  valid <- switch(
    initial$kind,
    score = is.list(score) && is.language(score$expr) && rlang::is_string(score$name),
    constant = is.double(initial$mean) && length(initial$mean) == count_outputs(blueprint$outcome),
    !is.null(initial$model)
  )
  require_field(valid, "initial")
}

#' @param calibration A list of a `layer`, its `history` and its `auditors`.
#' @noRd
validate_calibration <- function(calibration) {
  require_field(is.list(calibration), "layer")
  layer <- calibration$layer
  check_format_version(layer)
  require_field(rlang::is_string(layer$family), "family")
  require_field(rlang::is_string(layer$update), "update")
  require_field(is_finite_number(layer$center), "center")
  require_field(is_finite_number(layer$scale) && layer$scale > 0, "scale")
  auditors <- calibration$auditors
  require_field(is_list_of(auditors, is.function), "auditors")
  require_field(
    is_list_of(layer$steps, function(step) {
      is.list(step) &&
        is_finite_number(step$round) &&
        (!length(auditors) || is_finite_number(step$model) && step$model %in% seq_along(auditors))
    }),
    "steps"
  )
  history <- calibration$history
  require_field(is.data.frame(history) && nrow(history) == count_rounds(layer) + 1L, "history")
  for (column in c("round", "training_loss", "held_out_loss")) {
    values <- history[[column]]
    require_field(is.numeric(values) && length(values) == nrow(history), "history")
  }
}

#' @param layer A calibration layer.
#' @noRd
count_rounds <- function(layer) {
  if (length(layer$steps)) layer$steps[[length(layer$steps)]]$round else 0L
}
