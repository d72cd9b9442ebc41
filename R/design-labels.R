# Which rows are labeled, with what chance, and whether the labeled rows look like the others.

false_alarm_rate <- 0.001
labelling_roles <- c("label", "weights", "label_prob", "cluster", "strata")

#' A design with its `unlabeled` rows, if those were passed apart
#' @inheritParams design_values
#' @param unlabeled_data Data frame, partitions or `NULL`.
#' @noRd
with_unlabeled <- function(design, unlabeled_data) {
  if (!is.null(design$survey) && !is.null(unlabeled_data)) {
    abort_rectify("survey", "A survey design has every row, so leave out {.arg unlabeled_data}.")
  }
  design$is_table <- design$is_table || inherits(unlabeled_data, "data.table")
  if (!is.null(unlabeled_data) && !is_partitions(unlabeled_data)) {
    unlabeled_data <- as_plain_frame(unlabeled_data, "unlabeled_data")
  }
  c(design, list(unlabeled = unlabeled_data))
}

#' Split the rows of a design into labeled and unlabeled
#' @inheritParams design_values
#' @param lacking Function that gives a named list with a logical vector for each predicted
#'   variable: the rows that lack its true value.
#' @param has_other_data Flag; were the unlabeled rows passed separately?
#' @return A list of the row sets `labeled` and `unlabeled`, and a `note` on partly labeled rows.
#' @noRd
split_labeled <- function(design, lacking, has_other_data) {
  label <- design$columns[["label"]]
  rows <- if (!is.null(label)) {
    read_label_column(as_values(column_values(label, design$data)), label$name)
  } else if (has_other_data) {
    list(labeled = all_rows(design$data), unlabeled = integer())
  } else {
    split_by_missing(lacking())
  }
  if (has_other_data && length(rows$unlabeled)) {
    abort_rectify(
      "label",
      c(
        "{.var {label$name}} marks rows of {.arg data} as unlabeled, but {.arg unlabeled_data} \\
         is given too.",
        i = "Keep all the unlabeled rows in one place."
      )
    )
  }
  rows
}

#' @param lacking Named list of logical vectors.
#' @noRd
split_by_missing <- function(lacking) {
  rows <- `names<-`(.Call(ffi_split_rows, Reduce(`|`, lacking)), c("labeled", "unlabeled"))
  partly <- if (length(lacking) > 1L) length(rows$unlabeled) - sum(Reduce(`&`, lacking)) else 0L
  if (partly > 0L) {
    rows$note <- sprintf(
      "A row is labeled when it has all of %s; %s rows have only some, and count as unlabeled.",
      toString(backquote(names(lacking))),
      format_count(partly)
    )
    if (!length(rows$labeled)) {
      abort_rectify("few_labels", c("No row is labeled.", i = "{rows$note}"))
    }
    rlang::inform(rows$note, class = "rectify_message_partly_labeled")
  }
  rows
}

#' @param x Values.
#' @param name String; the column's name.
#' @noRd
read_label_column <- function(x, name) {
  words <- c("labeled", "labelled", "1", "unlabeled", "unlabelled", "0", "training")
  x <- recode_classes(x, words)
  roles <- c(1L, 1L, 1L, 2L, 2L, 2L, 3L)[x]
  if (anyNA(roles)) {
    unknown <- first_few(unique(as.character(x[is.na(roles)])))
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

#' Each row's chance of being labeled, or `NULL`
#' @inheritParams design_values
#' @param labeled Row set.
#' @noRd
read_label_probability <- function(design, labeled) {
  column <- design$columns$label_prob
  if (is.null(column)) {
    return(NULL)
  }
  values <- plain_column(column_values(column, design$data))
  own <- in_rows(values, labeled)
  if (!is.numeric(values) || anyNA(own) || min(own) <= 0 || max(own) > 1) {
    abort_rectify(
      "label_prob",
      c(
        "{.var {column$name}} must be above 0 and at most 1 in every labeled row.",
        i = "It is the probability that the row had of being labeled, not a weight or a percentage."
      )
    )
  }
  if (min(values, na.rm = TRUE) <= 0) {
    abort_rectify(
      "label_prob",
      c(
        "{.var {column$name}} is not above 0 in {sum(values <= 0, na.rm = TRUE)} unlabeled \\
         row{?s}.",
        i = "Nothing can be learned about rows that could never have been labeled; drop them."
      )
    )
  }
  values
}

#' @param labels,least Integers: the labeled rows, and how many are needed.
#' @noRd
check_enough_labels <- function(labels, least) {
  if (labels < least) {
    abort_rectify(
      "few_labels",
      c(
        "Found {labels} usable labeled row{?s}, and this needs at least {least}.",
        i = if (labels == 0L) "A labeled row has the true values, and a weight above zero.",
        i = if (labels > 0L) "Label more rows, or estimate less."
      )
    )
  }
}

#' @param count Number; the unlabeled rows.
#' @param names Character vector of the true variables.
#' @param classes Character vector of the outcome's classes, among which a marker may hide.
#' @noRd
check_enough_unlabeled <- function(count, names, classes = NULL) {
  if (count < 2) {
    abort_rectify(
      "no_unlabeled",
      c(
        "There are fewer than two unlabeled rows, so the predictions have nothing to add.",
        i = "Set {.var {names}} to NA where unknown, or pass {.arg label} or \\
             {.arg unlabeled_data}.",
        i = if (length(classes)) "These values were read as classes: {.val {first_few(classes)}}.",
        i = "If every row is labeled, use {.code ipd(method = \"classical\")}."
      )
    )
  }
}

#' The one value that some rows share, as text or numbers, or `NULL` if they differ
#' @param x Values.
#' @param rows Row set.
#' @noRd
sole_value <- function(x, rows) {
  first <- row_numbers(rows)[seq_len(min(row_count(rows), 20L))]
  value <- as.vector(take_rows(x, first[1L]))
  if (all(has_value(take_rows(x, first), value)) && all(has_value(in_rows(x, rows), value))) value
}

#' @inheritParams sole_value
#' @param value Result of [sole_value()].
#' @noRd
has_value <- function(x, value) {
  if (is.factor(x)) {
    (class_key(levels(x)) %in% class_key(as.character(value)))[x]
  } else if (is.matrix(x)) {
    colSums(t(x) != value) == 0
  } else {
    as.vector(x) == value
  }
}

#' Refuse a prediction that is one value in all unlabeled rows, if chance can't explain that
#' @param value Result of [sole_value()] for the unlabeled rows.
#' @param count Number of them.
#' @param labeled The prediction's values in the labeled rows.
#' @param name String; its name.
#' @noRd
check_prediction_varies <- function(value, count, labeled, name) {
  if (is.null(value)) {
    return(invisible())
  }
  # Fisher's exact test: the chance that the unlabeled rows are all among those with this value.
  sharing <- sum(has_value(labeled, value), na.rm = TRUE)
  if (lchoose(sharing + count, count) - lchoose(NROW(labeled) + count, count) < log(1e-8)) {
    abort_rectify(
      "constant",
      c(
        "{.var {name}} is the same, {.val {value}}, in every unlabeled row, but not in the \\
         labeled.",
        i = "Every row needs its own prediction, made in the same way.",
        i = "If rows were labeled by their prediction, pass each one's chance as {.arg label_prob}."
      )
    )
  }
}

#' The size that the largest of some t statistics passes with at most this chance
#' @param chance,count,df Numbers.
#' @noRd
gap_limit <- function(chance, count, df) {
  stats::qt(chance / (2 * count), max(df, 1), lower.tail = FALSE)
}

#' Warn of the statistics that are too large for labeled rows drawn at random
#' @param gaps Numeric vector of differences between the samples, in standard errors.
#' @param names Character vector; what each is a difference in.
#' @param df Number.
#' @noRd
warn_if_samples_differ <- function(gaps, names, df) {
  if (!any(abs(gaps) > 3)) {
    return(invisible())
  }
  limit <- gap_limit(false_alarm_rate, length(gaps), df)
  differing <- first_few(unique(names[order(-abs(gaps))][seq_len(sum(abs(gaps) > limit))]))
  if (length(differing)) {
    warn_rectify(
      "imbalance",
      c(
        "The labeled rows differ from the unlabeled rows in {.var {differing}}.",
        i = "The intervals hold only if rows were labeled at random.",
        i = "If they were labeled with known probabilities, pass those as {.arg label_prob}."
      )
    )
  }
}

#' @param strata Vector; the names of the strata from [unevenly_labeled()].
#' @noRd
warn_if_strata_differ <- function(strata) {
  if (length(strata)) {
    warn_rectify(
      "imbalance",
      c(
        "The share of rows that are labeled differs between strata, most of all in \\
         {.val {first_few(strata)}}.",
        i = "If rows were labeled stratum by stratum, pass each one's share as {.arg label_prob}."
      )
    )
  }
}

#' @param ratio Number; the unlabeled weight that `label_prob` implies, over what there is.
#' @param gap Number; their difference in standard errors.
#' @noRd
warn_if_label_prob_is_off <- function(ratio, gap) {
  if (abs(gap) > 5 && abs(log(ratio)) > 0.4) {
    warn_rectify(
      "label_prob",
      c(
        "{.arg label_prob} implies {signif(ratio, 2)} times as many unlabeled rows as there are.",
        i = "The intervals hold only if it is each row's chance of being labeled, every \\
             unlabeled row is given, and any weights are on one scale."
      )
    )
  }
}

#' The strata whose share of labeled rows is not chance, by a binomial test that allows for clusters
#' @param labeled,sizes Numeric vectors: the labeled rows, and all rows, of each piece of the data.
#' @param stratum Integer vector; each piece's stratum.
#' @param cluster Numeric vector of each piece's cluster, or `NULL`.
#' @return Their numbers, the most extreme first.
#' @noRd
unevenly_labeled <- function(labeled, sizes, stratum, cluster) {
  share <- sum(labeled) / sum(sizes)
  effect <- 1
  if (!is.null(cluster)) {
    excess <- rowsum(labeled - share * sizes, cluster, reorder = FALSE)
    effect <- max(1, sum(excess^2) / (sum(sizes) * share * (1 - share)))
  }
  counts <- rowsum(cbind(labeled, sizes - labeled), stratum) / effect
  chance <- pmin(
    stats::pbeta(share, counts[, 1L], counts[, 2L] + 1),
    stats::pbeta(share, counts[, 1L] + 1, counts[, 2L], lower.tail = FALSE)
  )
  order(chance)[seq_len(sum(chance < false_alarm_rate / (2 * nrow(counts))))]
}
