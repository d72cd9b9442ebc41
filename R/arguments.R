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
    describe_object(value)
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
  if (!is.logical(value) || length(value) != 1L || is.na(value)) {
    abort_argument(value, arg, "TRUE or FALSE")
  }
  invisible(value)
}

#' @inheritParams abort_argument
#' @param choices Character vector.
#' @noRd
check_choice <- function(value, arg, choices) {
  if (!is.character(value) || length(value) != 1L || is.na(match(value, choices))) {
    abort_argument(value, arg, paste("one of", paste0("\"", choices, "\"", collapse = ", ")))
  }
  value
}

# Names that other functions give to an argument, and ours for it.
argument_synonyms <- list(
  conf.level = c("alpha", "level"),
  level = "alpha",
  alpha = "level",
  by = "groups",
  groups = "by",
  weights = "target_weights",
  na.action = "na_action",
  family = "model"
)

#' Refuse arguments that nothing would use
#' @param ... The caller's dots, which are not evaluated.
#' @param .known Character vector of the arguments that the user may have meant.
#' @noRd
check_no_dots <- function(..., .known = names(parent.frame())) {
  if (...length() > 0L) {
    given <- ...names() %||% character(...length())
    given[is.na(given) | !nzchar(given)] <- "(unnamed)"
    meant <- intersect(unlist(argument_synonyms[given]), .known)
    abort_rectify(
      "argument",
      c(
        "Unknown argument{?s}: {.arg {given}}.",
        i = if (length(meant)) "Did you mean {.or {.arg {meant}}}?",
        i = if (!length(meant)) "Check the spelling against the help page."
      )
    )
  }
}

#' @param digits Anything; how many significant digits to print.
#' @noRd
check_digits <- function(digits) {
  check_number(digits, "digits", 1, 15, whole = TRUE)
}

#' @param count,most Numbers.
#' @param what String; a plural noun.
#' @noRd
check_limit <- function(count, most, what) {
  if (count > most) abort_rectify("limit", "There are {count} {what}, and the limit is {most}.")
}

#' @param alternative String; `t.test()`'s spelling is understood too.
#' @noRd
check_alternative <- function(alternative) {
  if (identical(alternative, "two.sided")) {
    alternative <- "two-sided"
  }
  check_choice(alternative, "alternative", c("two-sided", "less", "greater"))
}

#' The caller's own arguments as quosures
#' @param names Character vector.
#' @param env Environment; the caller's frame.
#' @noRd
quote_arguments <- function(names, env = parent.frame()) {
  enquo <- rlang::enquo
  calls <- list(list)
  for (name in names) {
    calls[[name]] <- as.call(list(enquo, as.symbol(name)))
  }
  eval(as.call(calls), env)
}

#' The caller's dots as a list, with any unknown one refused
#' @param .known Character vector of names.
#' @param ... The dots.
#' @noRd
known_dots <- function(.known, ...) {
  given <- rlang::enquos(...)
  do.call(check_no_dots, as.list(given[!names(given) %in% .known]))
  list(...)
}
