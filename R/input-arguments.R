#' @param value Any object that the user passed.
#' @param arg String; the argument's name.
#' @param wanted String that completes "must be".
#' @noRd
abort_argument <- function(value, arg, wanted) {
  came <- if (is.atomic(value) && length(value) == 1L && !is.object(value)) {
    deparse(value)
  } else if (is.null(value)) {
    "NULL"
  } else {
    paste("a", class(value)[1L], "of length", length(value))
  }
  abort_rectify("argument", "{.arg {arg}} must be {wanted}, not {came}.")
}

#' @inheritParams abort_argument
#' @param lower,upper Numbers; the bounds.
#' @param open Flag; are the bounds themselves excluded?
#' @param whole Flag; must it be a whole number?
#' @noRd
check_number <- function(value, arg, lower = -Inf, upper = Inf, open = FALSE, whole = FALSE) {
  valid <- is.numeric(value) &&
    length(value) == 1L &&
    !is.na(value) &&
    (if (open) value > lower && value < upper else value >= lower && value <= upper) &&
    (!whole || value == round(value))
  if (!valid) {
    bounds <- c(
      if (lower > -Inf) paste(if (open) "above" else "at least", lower),
      if (upper < Inf) paste(if (open) "below" else "at most", upper)
    )
    kind <- if (whole) "a whole number" else "a number"
    abort_argument(value, arg, trimws(paste(kind, paste(bounds, collapse = " and "))))
  }
  invisible(value)
}

#' @inheritParams abort_argument
#' @noRd
check_flag <- function(value, arg) {
  if (!rlang::is_bool(value)) {
    abort_argument(value, arg, "TRUE or FALSE")
  }
  invisible(value)
}

#' @inheritParams abort_argument
#' @param choices Character vector.
#' @noRd
check_choice <- function(value, arg, choices) {
  if (!rlang::is_string(value) || !value %in% choices) {
    abort_argument(value, arg, paste("one of", paste0("\"", choices, "\"", collapse = ", ")))
  }
  value
}

#' Refuse arguments that nothing would use
#' @param ... The caller's dots, which are not evaluated.
#' @noRd
check_no_dots <- function(...) {
  if (...length() > 0L) {
    given <- ...names() %||% character(...length())
    given[is.na(given) | !nzchar(given)] <- "(unnamed)"
    abort_rectify(
      "argument",
      c(
        "Unknown argument{?s}: {.arg {given}}.",
        i = "Check the spelling against the help page."
      )
    )
  }
}

#' @param digits Anything; how many significant digits to print.
#' @noRd
check_digits <- function(digits) {
  check_number(digits, "digits", 1, 15, whole = TRUE)
}
