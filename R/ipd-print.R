#' @rdname rectify_ipd
#' @export
print.rectify_ipd <- function(x, digits = 3L, ...) {
  print_ipd(x, c("Estimate", "Std. Error", "interval", "p-value", "Width"), digits)
  invisible(x)
}

#' @rdname rectify_ipd
#' @export
summary.rectify_ipd <- function(object, ...) {
  check_no_dots(...)
  check_ipd_fit(object, "object")
  table <- cbind(object$coefficients, object$se, object$coefficients / object$se, object$p_value)
  letter <- if (object$options$small_sample) "t" else "z"
  colnames(table) <- c(
    "Estimate",
    "Std. Error",
    paste(letter, "value"),
    sprintf("Pr(>|%s|)", letter)
  )
  if (object$options$alternative != "two-sided") {
    colnames(table)[4L] <- "p-value"
  }
  structure(list(fit = object, coefficients = table), class = "rectify_ipd_summary")
}

#' @export
print.rectify_ipd_summary <- function(x, digits = 3L, ...) {
  columns <- c("Estimate", "Std. Error", "interval", "df", "p-value", "Width", "Eff. labels")
  print_ipd(x$fit, columns, digits)
  invisible(x)
}

#' @param fit A `rectify_ipd` fit.
#' @param columns Character vector of the table's columns.
#' @param digits Whole number.
#' @noRd
print_ipd <- function(fit, columns, digits) {
  check_ipd_fit(fit, "x")
  check_digits(digits)
  paragraph <- function(text) writeLines(strwrap(text, exdent = 2L))
  paragraph(describe_fit(fit))
  cat("\n")
  print(coefficient_table(fit, columns, digits), quote = FALSE, right = TRUE)
  cat("\n")
  paragraph(describe_gain(fit))
}

#' @param fit A `rectify_ipd` fit.
#' @noRd
shows_gain <- function(fit) {
  !fit$method %in% c("classical", "naive")
}

#' Each standard error over that from the labels alone
#' @inheritParams shows_gain
#' @noRd
width_ratio <- function(fit) {
  ifelse(fit$se == fit$labels_alone_se, 1, fit$se / fit$labels_alone_se)
}

#' The geometric mean of [width_ratio()]
#' @inheritParams shows_gain
#' @noRd
typical_width_ratio <- function(fit) {
  exp(mean(log(width_ratio(fit))))
}

#' @inheritParams print_ipd
#' @noRd
coefficient_table <- function(fit, columns, digits) {
  number <- function(x) formatC(x, digits = digits, format = "g", flag = "#")
  ratio <- width_ratio(fit)
  ends <- stats::confint(fit)
  table <- cbind(
    Estimate = number(fit$coefficients),
    `Std. Error` = number(fit$se),
    array(number(ends), dim(ends), dimnames(ends)),
    df = format_count(round(fit$df)),
    `p-value` = vapply(fit$p_value, format.pval, "", digits = 2L, eps = 1e-4, scientific = FALSE),
    Width = sprintf("%.0f%%", 100 * ratio),
    `Eff. labels` = format_count(round(fit$n / ratio^2))
  )
  hidden <- c(
    if (!shows_gain(fit)) c("Width", "Eff. labels"),
    if (!fit$options$small_sample) "df",
    if (fit$is_proportion) "p-value"
  )
  table[] <- sub("[.]$", "", table)
  table[, colnames(table) %in% c(setdiff(columns, hidden), colnames(ends)), drop = FALSE]
}

#' @inheritParams shows_gain
#' @noRd
describe_estimand <- function(fit) {
  outcome <- fit$outcome
  shown <- encodeString(as.character(outcome$shown), quote = "\"")
  event <- if (outcome$is_numeric) outcome$name else paste0(outcome$name, " = ", shown[2L])
  switch(
    fit$model,
    mean = paste(if (outcome$is_numeric) "Mean of" else "Share of each class of", outcome$name),
    quantile = paste("The", fit$options$q, "quantile of", outcome$name),
    ols = paste("Linear regression (ols) of", event),
    logistic = paste0(
      "Logistic regression of ",
      outcome$name,
      " = ",
      shown[2L],
      " against ",
      shown[1L]
    ),
    poisson = paste("Poisson regression of", outcome$name),
    multinomial = paste("Multinomial regression of", outcome$name, "against", shown[1L])
  )
}

#' @inheritParams shows_gain
#' @noRd
describe_omitted <- function(fit) {
  counts <- paste(format_count(fit$omitted), names(fit$omitted))[fit$omitted > 0]
  paste0("Dropped ", paste(counts, collapse = " and "), " rows with missing values.")
}

#' @inheritParams shows_gain
#' @noRd
describe_fit <- function(fit) {
  study <- fit$study
  is_multi <- fit$method == "ppi_plusplus" && fit$model == "multinomial"
  design <- c(
    if (!is.null(study$survey)) {
      "a survey design"
    } else if (!is.null(study$columns$weights)) {
      "weights"
    },
    if (!is.null(study$columns$label_prob)) "labelling probabilities",
    if (fit$strata > 0L) paste(format_count(fit$strata), "strata"),
    if (fit$clusters > 0L) paste(format_count(fit$clusters), "clusters"),
    if (length(study$replacements)) paste("predicted", toString(names(study$replacements)))
  )
  c(
    paste0(describe_estimand(fit), ", by ", if (is_multi) "multi", ipd_methods[[fit$method]]$title),
    paste0(
      format_count(fit$n),
      " labeled",
      if (fit$N > 0) paste(" and", format_count(fit$N), "unlabeled"),
      " rows",
      if (length(design)) paste(", with", toString(design))
    ),
    if (any(fit$omitted > 0)) describe_omitted(fit),
    if (length(fit$abstentions)) {
      paste(
        "Kept as abstentions:",
        toString(encodeString(first_few(fit$abstentions), quote = "\""))
      )
    }
  )
}

#' What the predictions bought
#' @inheritParams shows_gain
#' @noRd
describe_gain <- function(fit) {
  if (!shows_gain(fit)) {
    return(switch(
      fit$method,
      classical = "The predictions were not used.",
      naive = "INVALID: predictions were taken for the truth, so these intervals need not cover it."
    ))
  }
  ratio <- typical_width_ratio(fit)
  recalibrated <- fit$method == "adaptive" && fit$direct_share < 0.5 && fit$lambda > 0
  c(
    sprintf(
      "Weight on the predictions: %.2f%s",
      fit$lambda,
      if (recalibrated) ", after recalibration" else ""
    ),
    sprintf("Width against the labels alone: %.0f%%", 100 * ratio),
    paste(
      "Effective number of labels:",
      format_count(round(fit$n / ratio^2)),
      "from",
      format_count(fit$n)
    ),
    if (isTRUE(ratio > 1.05)) {
      "This is wider than the labels alone would give: the predictions gained nothing here."
    } else if (isTRUE(ratio > 0.97)) {
      "The predictions gained little or nothing over the labels alone."
    }
  )
}
