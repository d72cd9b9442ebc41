# Text becomes classes here, by rules that do not depend on the locale.

#' Text without padding, in one Unicode form, and with blanks missing
#' @param text Character vector.
#' @noRd
clean_text <- function(text) {
  if (any(grepl("[^ -~]", text, perl = TRUE, useBytes = TRUE))) {
    invalid <- which(!utf8::utf8_valid(text))
    if (length(invalid)) {
      shown <- iconv(text[invalid[1L]], "UTF-8", "ASCII", sub = "byte")
      abort_rectify(
        "encoding",
        c(
          "The text {.val {shown}} is not valid in its encoding.",
          i = "Read the file in its own encoding, such as {.code fileEncoding = \"latin1\"}."
        )
      )
    }
    text <- utf8::utf8_normalize(text)
  }
  text <- gsub("^[\\h\\v]+|[\\h\\v]+$", "", text, perl = TRUE)
  replace(text, !nzchar(text), NA)
}

#' What the spellings of one class share
#'
#' Case, padding, Unicode form and end punctuation go, and `TRUE` and `FALSE` are 1 and 0.
#' @param text Character vector.
#' @noRd
class_key <- function(text) {
  keys <- utf8::utf8_normalize(clean_text(text), map_compat = TRUE)
  keys <- utf8::utf8_normalize(keys, map_case = TRUE)
  keys <- sub("(?<=[^.,;:!?\\h])[.,;:!?\\h]+$", "", keys, perl = TRUE)
  keys[keys %in% c("true", "1.0")] <- "1"
  keys[keys %in% c("false", "0.0")] <- "0"
  keys
}

#' Alphabetical order, with accented letters beside plain ones and missing values left out
#' @param text Character vector, clean.
#' @noRd
text_order <- function(text) {
  accented <- intToUtf8(c(0xe0:0xe5, 0xe7:0xef, 0xf1:0xf6, 0xf8:0xfd))
  keys <- class_key(text)
  plain <- chartr(accented, "aaaaaaceeeeiiiinoooooouuuuy", keys)
  order(plain, keys, text, method = "radix", na.last = NA)
}

#' @param codes Integer vector.
#' @param levels Character vector.
#' @param is_ordered Flag.
#' @noRd
new_factor <- function(codes, levels, is_ordered = FALSE) {
  attributes(codes) <- list(levels = levels, class = c(if (isTRUE(is_ordered)) "ordered", "factor"))
  codes
}

#' Any vector as a factor with clean levels, some of which may be unused
#'
#' Text goes in alphabetical order and numbers in theirs, under their value labels. Anything that
#' was not a factor is kept as the attribute `source`.
#' @param x Vector.
#' @param check Function that is shown the distinct values before the work of cleaning them.
#' @noRd
as_category <- function(x, check = identity) {
  if (is.factor(x)) {
    return(clean_levels(x, check(levels(x))))
  }
  found <- find_distinct(x)
  values <- x[found$first]
  labels <- as.character(check(values))
  codes <- attr(x, "value_labels")
  named <- match(values, codes, 0L)
  labels[named > 0L] <- names(codes)[named]
  labels <- clean_text(labels)
  is_text <- is.character(x) && is.null(codes)
  sorted <- if (is_text) text_order(labels) else order(values, method = "radix", na.last = NA)
  levels <- unique(labels[sorted])
  levels <- levels[!is.na(levels)]
  `attr<-`(new_factor(match(labels, levels)[found$codes], levels), "source", x)
}

#' A factor keeps its order, unless padding decided that
#' @param x Factor.
#' @param typed Character vector; its levels.
#' @noRd
clean_levels <- function(x, typed) {
  labels <- clean_text(typed)
  if (identical(labels, typed) && !anyNA(labels) && !anyDuplicated(labels)) {
    return(x)
  }
  is_padded <- any(labels != typed, na.rm = TRUE) && is_alphabetical(typed)
  levels <- unique(if (is_padded) labels[text_order(labels)] else labels[!is.na(labels)])
  new_factor(match(labels, levels)[x], levels, is.ordered(x))
}

#' Are these levels in the order that `factor()` gives, here or in the C locale?
#' @param levels Character vector.
#' @noRd
is_alphabetical <- function(levels) {
  isFALSE(is.unsorted(levels)) || !is.unsorted(order(utf8::as_utf8(levels), method = "radix"))
}

#' @param x Result of [as_category()].
#' @noRd
was_text <- function(x) {
  is.character(attr(x, "source"))
}

#' @param x Vector from [as_values()].
#' @return A vector of codes named by their labels, or `NULL`.
#' @noRd
value_labels <- function(x) {
  attr(attr(x, "source") %||% x, "value_labels")
}

#' How many rows have each level
#' @inheritParams was_text
#' @param rows Row set, or `NULL` for all.
#' @noRd
level_counts <- function(x, rows = NULL) {
  tabulate(if (is.integer(rows)) .subset(x, rows) else x, nlevels(x))
}

#' How many rows have each class, in any spelling
#' @inheritParams level_counts
#' @param classes Character vector.
#' @noRd
class_counts <- function(x, classes, rows) {
  level_counts(recode_classes(x, classes), rows)[seq_along(classes)]
}

#' The classes that occur, each under its most common spelling
#' @inheritParams level_counts
#' @param key Function giving what two spellings of one class share.
#' @noRd
observed_classes <- function(x, rows = NULL, key = class_key) {
  counts <- level_counts(x, rows)
  used <- which(counts > 0L)
  keys <- key(levels(x)[used])
  by_count <- order(counts[used], decreasing = TRUE)
  levels(x)[used[sort(by_count[!duplicated(keys[by_count])])]]
}

#' Positions of labels among classes: the same spelling first, then any other
#' @param labels,classes Character vectors.
#' @noRd
match_classes <- function(labels, classes) {
  positions <- match(labels, classes)
  open <- which(is.na(positions) & !is.na(labels))
  if (length(open) && length(classes)) {
    positions[open] <- match(class_key(labels[open]), class_key(classes))
  }
  positions
}

#' Text in which other spellings of some classes are replaced by these
#' @param text,classes Character vectors.
#' @noRd
respell <- function(text, classes) {
  if (!length(classes)) {
    return(text)
  }
  typed <- setdiff(text, classes)
  positions <- match_classes(clean_text(typed), classes)[match(text, typed)]
  replace(text, !is.na(positions), classes[positions[!is.na(positions)]])
}

#' The position of each level among some classes, which two files seldom code alike
#'
#' Value labels are matched first. If none matches, codes are taken for those that the fit saw.
#' @inheritParams was_text
#' @param classes Character vector.
#' @param codes Result of [value_labels()] for the column that gave the classes.
#' @noRd
match_levels <- function(x, classes, codes = NULL) {
  labels <- levels(x)
  positions <- match_classes(labels, classes)
  own <- value_labels(x)
  if (!is.null(own) && all(is.na(positions))) {
    named <- match_classes(labels, names(own))
    labels[!is.na(named)] <- as.character(own)[named[!is.na(named)]]
    positions <- match_classes(labels, classes)
  }
  if (!is.null(codes) && all(is.na(positions))) {
    positions <- match_classes(names(codes), classes)[match_classes(labels, as.character(codes))]
  }
  positions
}

#' A factor whose first levels are `classes`, followed by any others that occur
#' @param x Vector from [as_values()].
#' @inheritParams match_levels
#' @inheritParams new_factor
#' @noRd
recode_classes <- function(x, classes, codes = NULL, is_ordered = FALSE) {
  if (!identical(levels(x), classes)) {
    x <- as_category(x)
    positions <- match_levels(x, classes, codes)
    new <- if (anyNA(positions)) which(is.na(positions) & level_counts(x) > 0L)
    positions[new] <- length(classes) + seq_along(new)
    classes <- c(classes, levels(x)[new])
    x <- positions[x]
  }
  new_factor(x, classes, is_ordered)
}

#' Refuse numbers that arrived as text, which would otherwise become hundreds of classes
#'
#' A few whole numbers are class codes, and pass.
#' @param labels Character vector of a column's distinct values.
#' @param name String; the column's name.
#' @noRd
check_not_numbers <- function(labels, name) {
  most_class_codes <- 50L
  pattern <- "^\\p{Sc}? ?[-+\u2212]?\\p{Sc}?[0-9.,' \\h]*[0-9][.]?([eE][-+]?[0-9]+)? ?[%\\p{Sc}]?$"
  numbers <- labels[grepl(pattern, labels, perl = TRUE)]
  measured <- numbers[!grepl("^-?[0-9]+([.]0*)?$", numbers)]
  mostly_numbers <- length(numbers) > length(labels) / 2
  if (mostly_numbers && (length(measured) || length(numbers) > most_class_codes)) {
    unreadable <- labels[is.na(suppressWarnings(as.numeric(labels)))]
    example <- c(unreadable, measured, numbers)[1L]
    abort_rectify(
      "text_number",
      c(
        "{.var {name}} holds numbers as text; one of its values is {.val {example}}.",
        i = "Convert it to numbers; {.arg dec} and {.arg na.strings} in {.fn read.csv} often do it."
      )
    )
  }
}
