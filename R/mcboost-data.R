#' Everything that a formula and its data say, checked. Rows of weight zero are gone.
#' @param formula,data As in [mcboost()].
#' @param groups,weights,cluster Quosures.
#' @param reserved Character vector of further columns that `.` leaves out.
#' @param read_column [portable_column()], or [present_column()] if no other rows will be read.
#' @return A list of `blueprint` (plain data: `outcome`, `score`, `features`, `groups`) and, for
#'   each row, `outcome`, `score`, `features`, `groups`, `weights` (with mean 1), `cluster` and
#'   `data`.
#' @noRd
read_boost_data <- function(
  formula,
  data,
  groups = rlang::quo(NULL),
  weights = rlang::quo(NULL),
  cluster = rlang::quo(NULL),
  reserved = character(),
  read_column = portable_column
) {
  parts <- split_formula(formula)
  check_no_random_effects(parts$covariates)
  data <- as_plain_frame(data)
  if (length(parts$predictions) > 1L) {
    abort_rectify(
      "formula",
      c(
        "{.arg formula} names {length(parts$predictions)} predictions, and only one can be \\
         calibrated.",
        i = "Make the others features. Write class probabilities as {.code y - cbind(a, b, c) ~ x}."
      )
    )
  }
  design <- read_row_design(data, weights, cluster)
  data <- design$data
  terms <- covariate_terms(parts, data, c(reserved, design$columns))
  check_outcome_not_feature(parts$outcome, attr(terms, "variables"), names(data), "feature")

  outcome <- read_boost_outcome(parts$outcome, data, parts$env)
  score <- if (length(parts$predictions)) read_column(parts$predictions[[1L]], data, parts$env)
  features <- read_features(terms, data, read_column)
  groups <- read_groups(groups, data, read_column)
  grouping <- as.call(c(quote(list), lapply(groups$blueprint, `[[`, "expr")))
  check_outcome_not_feature(parts$outcome, grouping, names(data), "group")
  list(
    blueprint = list(
      outcome = outcome$description,
      score = score[c("name", "expr")],
      features = features$blueprint,
      groups = groups$blueprint
    ),
    outcome = outcome$values,
    score = if (!is.null(score)) score_values(score$values, score$name, outcome$description),
    features = features$values,
    groups = groups$values,
    weights = design$weights,
    cluster = design$cluster,
    data = data
  )
}

#' @param data Plain data frame.
#' @inheritParams read_boost_data
#' @param arg String; the name of the argument that holds `data`.
#' @param prefix String that begins the names of the two other arguments.
#' @return A list of the `data` without its rows of weight zero, their `weights` and `cluster`, and
#'   the `columns` that held those.
#' @noRd
read_row_design <- function(data, weights, cluster, arg = "data", prefix = "") {
  named <- lapply(list(weights, cluster), rlang::quo_get_expr)
  weight_column <- column_argument(weights, data, paste0(prefix, "weights"))
  cluster_column <- column_argument(cluster, data, paste0(prefix, "cluster"))
  weights <- check_weights(column_values(weight_column, data, arg), weight_column$name)
  cluster <- column_values(cluster_column, data, arg)
  if (!is.null(weights) && any(weights == 0)) {
    kept <- which(weights > 0)
    data <- data[kept, , drop = FALSE]
    weights <- weights[kept]
    cluster <- cluster[kept]
  }
  check_boost_rows(nrow(data), arg)
  list(
    data = data,
    weights = unit_weights(weights),
    cluster = cluster_codes(cluster, cluster_column$name),
    columns = unlist(lapply(c(named, list(weight_column$expr, cluster_column$expr)), all.vars))
  )
}

#' @param rows Integer.
#' @param arg String; the name of the argument that holds them.
#' @noRd
check_boost_rows <- function(rows, arg) {
  if (rows < 10L) {
    abort_rectify("rows", "{.arg {arg}} has {rows} usable row{?s}, and 10 are needed.")
  }
}

#' @param outcome Symbol or call.
#' @param variables Call that lists the features or the groups.
#' @param columns Character vector of the data's names.
#' @param role String; what each of `variables` is.
#' @noRd
check_outcome_not_feature <- function(outcome, variables, columns, role) {
  used <- intersect(all.vars(outcome), columns)
  if (length(used) && all(used %in% all.vars(variables))) {
    abort_rectify("formula", "The outcome {.var {used}} can't also be a {role}.")
  }
}

#' @param values The score's column.
#' @param name String; its name.
#' @param description Description of the outcome.
#' @noRd
score_values <- function(values, name, description) {
  prediction_values(values, description, paste0("prediction `", name, "`"))
}

#' @param weights Positive numeric vector, or `NULL`.
#' @noRd
unit_weights <- function(weights) {
  if (!is.null(weights)) {
    weights <- weights / max(weights)
    weights / mean(weights)
  }
}

#' Clusters numbered from 1 in order of appearance
#' @param cluster Vector, or `NULL`.
#' @param name String; the column's name.
#' @noRd
cluster_codes <- function(cluster, name) {
  if (is.null(cluster)) {
    return(NULL)
  }
  if (is.character(cluster) || is.factor(cluster)) {
    distinct <- distinct_labels(cluster)
    cluster <- distinct$labels[distinct$codes]
  }
  if (anyNA(cluster)) {
    abort_incomplete(paste0("cluster `", name, "`"), sum(is.na(cluster)))
  }
  codes <- match(cluster, unique(cluster))
  if (max(codes) < 2L) {
    abort_rectify("cluster", "{.var {name}} has only one cluster.")
  }
  codes
}

#' Deal rows, or whole clusters, into folds without drawing random numbers
#'
#' Steps of the golden ratio balance the folds over any run of rows, and follow no period.
#' @param rows Integer; the number of rows.
#' @param cluster Vector, or `NULL`.
#' @param count Integer; the number of folds, which is lowered if there are fewer clusters.
#' @noRd
assign_folds <- function(rows, cluster, count) {
  if (!is.null(cluster)) {
    units <- match(cluster, unique(cluster))
    return(assign_folds(max(units), NULL, count)[units])
  }
  positions <- (seq_len(rows) * 0.6180339887498949) %% 1
  if (rows < 10L * count) {
    positions <- (rank(positions) - 0.5) / rows
  }
  as.integer(positions * min(count, rows)) + 1L
}

#' The weighted mean of a vector, or of each column of a matrix
#' @param values Numeric vector or matrix.
#' @param weights Numeric vector, or `NULL`.
#' @noRd
weighted_means <- function(values, weights) {
  if (!is.null(weights)) {
    drop(crossprod(weights, values)) / sum(weights)
  } else if (is.matrix(values)) {
    colMeans(values)
  } else {
    mean(values)
  }
}
