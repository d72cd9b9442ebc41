#' @param labels Character vector.
#' @noRd
trim_label <- function(labels) {
  invalid <- !validEnc(labels)
  if (any(invalid)) {
    shown <- iconv(labels[invalid][1L], "UTF-8", "ASCII", sub = "byte")
    abort_rectify(
      "encoding",
      c(
        "The text {.val {shown}} is not valid in its encoding.",
        i = "Read the file again with its own encoding, such as {.code fileEncoding = \"latin1\"}."
      )
    )
  }
  gsub("^[\\h\\v]+|[\\h\\v]+$", "", enc2utf8(labels), perl = TRUE)
}

#' What two spellings of one class share: case and padding go, and TRUE and FALSE are 1 and 0
#' @param labels Character vector.
#' @noRd
class_key <- function(labels) {
  keys <- tolower(trim_label(labels))
  keys[keys %in% c("true", "1.0")] <- "1"
  keys[keys %in% c("false", "0.0")] <- "0"
  keys
}

#' A column's distinct values as trimmed text, and each row's position among them
#'
#' Labels follow the factor's order, or else the order that `factor()` gives. Blank ones are `NA`.
#' They may repeat, or be unused.
#' @param x Factor, or character, logical or numeric vector.
#' @return A list of integer `codes` (`NA` where missing) and character `labels`.
#' @noRd
distinct_labels <- function(x) {
  if (is.factor(x)) {
    codes <- x
    labels <- trim_label(levels(x))
  } else {
    found <- .Call(ffi_distinct, x, NULL, native_runtime())
    values <- as.vector(.subset(x, found$first))
    labels <- trim_label(as.character(values))
    sorted <- order(if (is.character(x)) labels else values, na.last = NA)
    codes <- match(seq_along(values), sorted)[found$codes]
    labels <- labels[sorted]
  }
  labels[!nzchar(labels)] <- NA
  list(codes = codes, labels = labels)
}

#' The classes that occur in a column, each under its most common spelling
#' @param distinct Result of [distinct_labels()].
#' @param rows Integer vector of the rows to look at, or `NULL` for all.
#' @param key Function giving what two spellings of one class share.
#' @noRd
observed_classes <- function(distinct, rows = NULL, key = class_key) {
  codes <- if (is.null(rows)) distinct$codes else .subset(distinct$codes, rows)
  counts <- tabulate(codes, length(distinct$labels))
  used <- which(counts > 0L & !is.na(distinct$labels))
  keys <- key(distinct$labels[used])
  if (anyDuplicated(keys)) {
    by_count <- order(counts[used], decreasing = TRUE)
    used <- used[sort(by_count[!duplicated(keys[by_count])])]
  }
  distinct$labels[used]
}

#' Positions of labels among classes: the same spelling first, then regardless of case
#' @param labels,classes Character vectors, trimmed.
#' @noRd
match_classes <- function(labels, classes) {
  positions <- match(labels, classes)
  open <- which(is.na(positions) & !is.na(labels))
  if (length(open)) {
    positions[open] <- match(class_key(labels[open]), class_key(classes))
  }
  positions
}

#' Refuse numbers that arrived as text, which would otherwise become hundreds of classes
#'
#' A few whole numbers are class codes, and pass.
#' @param labels Character vector of a column's distinct values.
#' @param name String; the column's name.
#' @noRd
check_not_numbers <- function(labels, name) {
  most_class_codes <- 50L
  labels <- labels[!is.na(labels)]
  pattern <- "^\\p{Sc}? ?[-+\u2212]?\\p{Sc}?[0-9.,' \\h]*[0-9][.]?([eE][-+]?[0-9]+)? ?[%\\p{Sc}]?$"
  numbers <- labels[grepl(pattern, labels, perl = TRUE)]
  measured <- numbers[!grepl("^-?[0-9]+([.]0+)?$", numbers)]
  mostly_numbers <- length(numbers) > length(labels) / 2
  if (mostly_numbers && (length(measured) || length(numbers) > most_class_codes)) {
    unreadable <- labels[is.na(suppressWarnings(as.numeric(labels)))]
    example <- c(unreadable, measured, numbers)[1L]
    abort_rectify(
      "text_number",
      c(
        "{.var {name}} holds numbers as text, such as {.val {example}}.",
        i = "Convert it to numbers; {.arg dec} and {.arg na.strings} in {.fn read.csv} often do it."
      )
    )
  }
}

#' The value label of each of a column's distinct values, or else the value itself
#' @param labels Character vector from [distinct_labels()].
#' @param x The column, from [evaluate_column()].
#' @noRd
apply_value_labels <- function(labels, x) {
  named <- attr(x, "value_labels")
  positions <- match(labels, as.character(named))
  replace(
    labels,
    !is.na(positions),
    trim_label(as.character(names(named)))[positions[!is.na(positions)]]
  )
}
