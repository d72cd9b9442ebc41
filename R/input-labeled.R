#' Split the rows of the data into labeled and unlabeled
#' @param data Plain data frame.
#' @param label Result of [column_argument()].
#' @param is_missing Function of no arguments that flags the rows which lack a true value.
#' @param has_other_data Flag; were the unlabeled rows passed separately?
#' @return A list of the row sets `labeled` and `unlabeled`.
#' @noRd
split_labeled <- function(data, label, is_missing, has_other_data) {
  rows <- if (!is.null(label)) {
    read_label_column(column_values(label, data), label$name)
  } else if (has_other_data) {
    list(labeled = as.double(nrow(data)), unlabeled = integer())
  } else {
    `names<-`(.Call(ffi_split_rows, is_missing()), c("labeled", "unlabeled"))
  }
  if (has_other_data && length(rows$unlabeled)) {
    abort_rectify(
      "label",
      c(
        "{.var {label$name}} marks rows of {.arg data} as unlabeled, and so is \\
         {.arg unlabeled_data}.",
        i = "Keep all the unlabeled rows in one place."
      )
    )
  }
  lapply(rows, unname)
}

#' @param values Vector.
#' @param name String; the column's name.
#' @noRd
read_label_column <- function(values, name) {
  meanings <- c(
    labeled = 1L,
    labelled = 1L,
    `1` = 1L,
    unlabeled = 2L,
    unlabelled = 2L,
    `0` = 2L,
    training = 3L
  )
  distinct <- distinct_labels(values)
  meaning <- meanings[class_key(apply_value_labels(distinct$labels, values))]
  if (anyNA(meaning)) {
    meaning <- meanings[class_key(distinct$labels)]
  }
  roles <- .subset(unname(meaning), distinct$codes)
  if (anyNA(roles)) {
    unknown <- first_few(unique(.subset(distinct$labels, distinct$codes)[is.na(roles)]))
    abort_rectify(
      "label",
      c(
        "{.var {name}} holds {.val {unknown}}, which does not say whether a row is labeled.",
        i = "Use \"labeled\", \"unlabeled\" and \"training\"; or TRUE and FALSE; or 1 and 0."
      )
    )
  }
  list(labeled = which(roles == 1L), unlabeled = which(roles == 2L))
}
