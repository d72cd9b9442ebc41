# A censored outcome is read as `times`, a matrix of each row's time and status, and stands for the
# event "by the horizon". See src/censoring/pseudo_outcomes.h for the estimator.

#' The values of an outcome that may be censored
#' @inheritParams read_outcome
#' @param expression The outcome's expression, with any `horizon`.
#' @return As [read_outcome()], or `times`.
#' @noRd
read_timed_outcome <- function(expression, data, arg, read) {
  check_status_codes(expression, data)
  x <- read_outcome(expression, data, arg, read, takes_times = TRUE)
  name <- expression$name
  if (!inherits(x, "Surv")) {
    if (!is.null(expression$horizon)) {
      abort_rectify(
        "horizon",
        c(
          "{.arg horizon} is for a censored outcome, and {.var {name}} in {.arg {arg}} is not one.",
          i = "Write the outcome as {.code survival::Surv(time, status)}, or leave out the horizon."
        )
      )
    }
    return(x)
  }
  type <- attr(x, "type")
  if (!identical(type, "right")) {
    abort_rectify(
      "outcome",
      c(
        "{.var {name}} has the type {.val {type}}, and only right-censored times can be used.",
        i = "Write {.code Surv(time, status)}, with a row for each subject and a 0/1 status.",
        i = if (identical(type, "mright")) {
          "For a factor, name the event, as in {.code status == \"Dead\"}. With competing risks, \\
           also give the rows that end in another cause a time past the horizon."
        }
      )
    )
  }
  times <- matrix(as.double(unclass(x)), ncol = 2L)
  if (is.null(expression$horizon)) {
    abort_rectify(
      "horizon",
      c(
        "The outcome {.var {name}} is a censored time, so it needs a {.arg horizon}.",
        i = describe_times(times),
        i = "For the risk of an event within five years, add {.code horizon = 5} if times are in \\
             years, or {.code horizon = 1826} if they are in days."
      )
    )
  }
  times
}

#' `Surv()` takes a 2 for the event whatever its value label, and then a 0 for a missing value
#' @inheritParams read_timed_outcome
#' @noRd
check_status_codes <- function(expression, data) {
  status <- survival_columns(expression)$status
  x <- if (!is.null(status)) data[[status]]
  if (is.character(x) && is.null(cast_numbers(x))) {
    abort_rectify(
      "outcome",
      c(
        "The status {.var {status}} is text, so the event is not known.",
        i = "Name it, as in {.code {status} == \"Dead\"}."
      )
    )
  }
  codes <- if (is.numeric(x)) sort(unique(plain_column(x)))
  is_plain_one_two <- all(codes %in% 1:2) && !inherits(x, "haven_labelled")
  if (!all(codes %in% 0:1) && !is_plain_one_two) {
    abort_rectify(
      "outcome",
      c(
        "The status {.var {status}} has the codes {first_few(codes)}, so the event is not known.",
        i = "Name it, as in {.code {status} == {codes[codes != 0][1L]}}.",
        i = if (length(codes) > 2L) {
          "With competing risks, also give the rows that end in another cause a time past the \\
           horizon."
        }
      )
    )
  }
}

#' The names of the `time` and `status` of a call to `Surv()`, where they are bare columns
#' @inheritParams read_timed_outcome
#' @noRd
survival_columns <- function(expression) {
  if (!rlang::is_call(expression$expr, "Surv")) {
    return(NULL)
  }
  usage <- function(time, time2, event, type, origin) NULL
  given <- tryCatch(as.list(match.call(usage, expression$expr)), error = function(error) NULL)
  is_right <- is.null(given$type) || identical(given$type, "right")
  given <- given[names(given) %in% c("time", "time2", "event")]
  if (is_right && length(given) == 2L) {
    lapply(Filter(is.symbol, stats::setNames(given, c("time", "status"))), as.character)
  }
}

#' @inheritParams has_event
#' @return A sentence, or `NULL` if no time is known.
#' @noRd
describe_times <- function(times) {
  known <- times[is.finite(times[, 1L]), 1L]
  if (length(known)) {
    ends <- vapply(range(known), format, "", digits = 4)
    sprintf("The times run from %s to %s.", ends[1L], ends[2L])
  }
}

#' A horizon before all or nearly all events is most likely in another unit than the times
#' @inheritParams check_follow_up
#' @param arg String; the name of the argument that holds the rows.
#' @noRd
check_reaches_events <- function(times, outcome, arg) {
  events <- times[times[, 2L] == 1, 1L]
  if (length(events) && min(events) > outcome$horizon) {
    abort_rectify(
      "horizon",
      c(
        "The {.arg horizon}, {outcome$horizon}, comes before the first event in {.arg {arg}}, at \\
         {signif(min(events), 4)}.",
        i = paste(describe_times(times), "Choose a later horizon, in the same unit.")
      )
    )
  }
  early <- sum(events <= outcome$horizon)
  if (early < length(events) / 100) {
    warn_rectify(
      "horizon",
      c(
        "Only {early} of the {length(events)} events in {.arg {arg}} fall by the \\
         {.arg horizon}, {outcome$horizon}.",
        i = paste(describe_times(times), "Is the horizon in the same unit?")
      )
    )
  }
}

#' @param times Matrix of times and statuses.
#' @param horizon Number.
#' @return Double vector: 1 for an event by the horizon, and else 0.
#' @noRd
has_event <- function(times, horizon) {
  as.double(times[, 2L] == 1 & times[, 1L] <= horizon)
}

#' @inheritParams has_event
#' @noRd
is_censored <- function(times, horizon) {
  times[, 2L] == 0 & times[, 1L] < horizon
}

#' Do the rows tell the risk at the horizon? They do unless the last of them is censored before it.
#' @inheritParams has_event
#' @noRd
reaches_horizon <- function(times, horizon) {
  !any(is_censored(times, horizon) & times[, 1L] == max(times[, 1L], 0))
}

#' @inheritParams has_event
#' @param outcome An outcome with a `horizon`.
#' @param where String that says which rows these are.
#' @noRd
check_follow_up <- function(times, outcome, where) {
  ends <- range(times[, 1L])
  if (ends[1L] < 0) {
    abort_rectify("outcome", "{.var {outcome$name}} has negative times in {where}.")
  }
  if (!reaches_horizon(times, outcome$horizon)) {
    abort_rectify(
      "horizon",
      c(
        "The {.arg horizon}, {outcome$horizon}, is past the end of follow-up in {where}.",
        i = "The longest time in {.var {outcome$name}} is {signif(ends[2L], 4)}. Choose an \\
             earlier horizon, in the same unit."
      )
    )
  }
}

#' Pseudo-outcomes and censoring weights
#' @inheritParams has_event
#' @param columns List of the numbers and factors that censoring may depend on.
#' @param weights Numeric vector, or `NULL`.
#' @param score Double vector of probabilities, on which it may depend too, or `NULL`.
#' @return A matrix with the columns `outcome`, `weight` (0 for a censored row) and `followed`, the
#'   chance of not being censored. With a score, also the `variance` and `third` moment of the score
#'   less the outcome, were the score right.
#' @noRd
weigh_censored_rows <- function(times, horizon, columns, weights = NULL, score = NULL) {
  log_hazard <- if (!is.null(score)) list(log(-log1p(-pmin(pmax(score, 1e-6), 1 - 1e-6))))
  input <- list(
    rows = nrow(times),
    times = times,
    horizon = as.double(horizon),
    columns = c(log_hazard, as.list(columns)),
    weights = weights %||% rep(1, nrow(times)),
    score = score
  )
  found <- .Call(ffi_pseudo_outcomes, input, native_runtime())
  colnames(found) <- c("outcome", "weight", "followed", "variance", "third")[seq_len(ncol(found))]
  found
}

#' @param followed Double vector; each row's chance of not being censored before the horizon.
#' @inheritParams weigh_censored_rows
#' @param arg String; the name of the argument that holds the rows.
#' @noRd
warn_if_seldom_followed <- function(followed, weights, arg) {
  share <- weighted_means(followed < 0.05, weights)
  if (share > 0.05) {
    warn_rectify(
      "follow_up",
      c(
        "{round(100 * share)}% of the rows of {.arg {arg}} had less than a 5% chance of being \\
         followed to the horizon.",
        i = "Their risks are extrapolated, and intervals may be too narrow. An earlier \\
             {.arg horizon} is safer."
      )
    )
  }
}
