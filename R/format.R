#' @param count Number.
#' @noRd
format_count <- function(count) {
  format(count, big.mark = ",", scientific = FALSE, trim = TRUE)
}

#' @param rows Numeric vector.
#' @noRd
format_rows <- function(rows) {
  format_count(round(rows))
}

#' @param share Numeric vector from 0 to 1.
#' @noRd
format_share <- function(share) {
  paste0(as.character(signif(100 * share, 2L)), "%")
}

#' @param p Number.
#' @noRd
describe_p_value <- function(p) {
  if (p < 1e-4) "p < 0.0001" else paste("p =", format(p, digits = 2, scientific = FALSE))
}

#' @param names Character vector.
#' @noRd
backquote <- function(names) {
  sprintf("`%s`", names)
}

#' @param values Character vector, or `NULL`.
#' @noRd
double_quote <- function(values) {
  encodeString(as.character(values), quote = "\"")
}

#' The first few values, for a message
#' @param values Vector.
#' @noRd
first_few <- function(values) {
  values[seq_len(min(length(values), 5L))]
}

#' The first values in one string, with the number of the others
#' @param values Character vector.
#' @param most Integer.
#' @noRd
list_some <- function(values, most = 5L) {
  others <- length(values) - most
  toString(c(utils::head(values, most), if (others > 0L) paste("and", others, "more")))
}

#' Significant digits, with their trailing zeros
#' @param x Numeric vector or matrix.
#' @param digits Whole number.
#' @noRd
format_digits <- function(x, digits) {
  sub("[.]$", "", formatC(x, digits = digits, format = "g", flag = "#"))
}

#' @param heading,closing Character vectors of paragraphs.
#' @param table Character matrix.
#' @noRd
print_table <- function(heading, table, closing) {
  writeLines(c(strwrap(heading, exdent = 2L), ""))
  print(table, quote = FALSE, right = TRUE)
  writeLines(c("", strwrap(closing, exdent = 2L)))
}

#' Print a table with each column's digits set by its largest value
#' @param table Data frame.
#' @param digits Integer.
#' @noRd
print_rounded <- function(table, digits) {
  check_digits(digits)
  table[] <- lapply(table, function(x) if (is.double(x)) format_rounded(x, digits) else x)
  print.data.frame(table, row.names = FALSE)
}

#' Numbers with as many decimals as give the largest of them its digits
#' @inheritParams format_digits
#' @noRd
format_rounded <- function(x, digits) {
  largest <- max(abs(x[is.finite(x)]), 1e-12)
  rounded <- round(x, max(digits - ceiling(log10(largest)), 0))
  format(rounded, scientific = largest < 1e-6 && any(rounded != 0, na.rm = TRUE))
}

#' @param lines Named character vector.
#' @noRd
labelled_lines <- function(lines) {
  paste(" ", format(paste0(names(lines), ":")), lines)
}
