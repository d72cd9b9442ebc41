#' Signal a classed error or warning that blames the user's call
#'
#' `message` is a cli template and must be a literal: users' text goes in through `{}` only.
#' @param kind String; the class is `rectify_error_<kind>` or `rectify_warning_<kind>`.
#' @param message Character vector of cli bullets.
#' @param ... Fields of the condition, such as `parent`.
#' @param env Environment in which the template is filled.
#' @noRd
abort_rectify <- function(kind, message, ..., env = parent.frame()) {
  class <- c(paste0("rectify_error_", kind), "rectify_error")
  cli::cli_abort(message, ..., class = class, call = user_call(), .envir = env)
}

#' @inheritParams abort_rectify
#' @noRd
warn_rectify <- function(kind, message, ..., env = parent.frame()) {
  class <- c(paste0("rectify_warning_", kind), "rectify_warning")
  cli::cli_warn(message, ..., class = class, .envir = env)
}

#' A warning that may come with every prediction, where cli's templates would take most of the time
#' @inheritParams abort_rectify
#' @param lines Character vector of bullets, as finished text.
#' @noRd
warn_plainly <- function(kind, lines) {
  width <- min(getOption("cli.condition_width") %||% cli::console_width(), 1e4) - 1
  wrapped <- vapply(lines, function(x) paste(strwrap(x, width), collapse = "\n  "), "")
  names(wrapped) <- rlang::names2(lines)
  rlang::warn(
    wrapped,
    c(paste0("rectify_warning_", kind), "rectify_warning"),
    use_cli_format = FALSE
  )
}

#' The frame through which the user entered the package
#' @noRd
user_call <- function() {
  namespace <- environment(user_call)
  for (i in seq_len(sys.nframe())) {
    if (identical(environment(sys.function(i)), namespace)) {
      return(sys.frame(i))
    }
  }
}

#' Called from C when a list does not have the shape that it should
#' @param field String.
#' @noRd
abort_malformed <- function(field) {
  abort_rectify(
    "malformed",
    c(
      "The field {.field {field}} is missing or damaged.",
      i = "If this is a saved fit, fit it again."
    )
  )
}

#' Called from C when the system has no more memory to give
#' @param bytes Number.
#' @noRd
abort_memory <- function(bytes) {
  abort_rectify("memory", "Can't allocate another {signif(bytes / 1e9, 2)} GB of memory.")
}

#' @param package String naming a suggested package.
#' @param purpose String that completes "is needed".
#' @noRd
need_package <- function(package, purpose) {
  if (!requireNamespace(package, quietly = TRUE)) {
    abort_rectify(
      "package",
      c(
        "The {.pkg {package}} package is needed {purpose}.",
        i = "Install it with {.code install.packages(\"{package}\")}."
      )
    )
  }
}

#' @param x Any object.
#' @return A string such as "an integer of length 3".
#' @noRd
describe_object <- function(x) {
  kind <- class(x)[1L]
  paste(if (grepl("^[aeiou]", kind)) "an" else "a", kind, "of length", length(x))
}

#' @param code Expression, evaluated lazily.
#' @noRd
quietly <- function(code) {
  suppressMessages(suppressWarnings(code))
}

#' Code that reads the same data twice would repeat its warnings and messages
#' @param expr Code to run.
#' @noRd
signal_each_once <- function(expr) {
  seen <- character()
  muffle_repeat <- function(condition) {
    text <- conditionMessage(condition)
    if (text %in% seen) {
      rlang::cnd_muffle(condition)
    }
    seen <<- c(seen, text)
  }
  withCallingHandlers(expr, warning = muffle_repeat, message = muffle_repeat)
}

#' Say which data an error is about, and keep its class
#' @param code Expression, evaluated lazily.
#' @param what String that names the data.
#' @noRd
in_context <- function(code, what) {
  withCallingHandlers(code, rectify_error = function(error) {
    kind <- sub("^rectify_error_", "", class(error)[1L])
    abort_rectify(kind, "Can't use {what}.", parent = error)
  })
}

#' Run the user's code, and blame it by name if it fails
#' @param code Expression, evaluated lazily.
#' @param arg String; the argument that holds it.
#' @noRd
run_user_code <- function(code, arg) {
  withCallingHandlers(code, error = function(error) {
    if (!inherits(error, "rectify_error")) {
      abort_rectify("user", "{.arg {arg}} failed.", parent = error)
    }
  })
}
