# What mcboost(), audit_calibration(), transport() and multi_cate() read. A *sample* has, for each
# row that counts, its `outcome`, `features`, and perhaps `groups`, `weights`, `cluster` and
# `score`. An outcome and its predictions are a double vector, which for two classes is 1 for the
# second, or a matrix with a column for each of more.
#
# A censored outcome is a pseudo-outcome. Its mean given the features is the risk by the horizon, so
# it can be averaged and boosted as any outcome is, but it strays outside [0, 1]. Learners are
# fitted to fitting_sample(), which reads the sample's `censoring`.

least_calibration_rows <- 10L

#' Learn what a formula's variables are, and read them
#' @param formula As in [mcboost()].
#' @param design A design.
#' @param groups Quosure.
#' @param reserved Character vector of further columns that `.` leaves out.
#' @param is_shared Flag; will other rows be read? If not, the outcome may also be constant.
#' @inheritParams mcboost
#' @return A sample, with its `data` and `blueprint`: the `outcome`, the `score`, and a blueprint
#'   each of the `features` and the `groups`.
#' @noRd
learn_sample <- function(
  formula,
  design,
  groups,
  reserved = character(),
  is_shared = TRUE,
  horizon = NULL
) {
  parts <- split_formula(formula)
  data <- design$data
  terms <- covariate_terms(parts, data, c(reserved, design$reserved))
  groups <- grouping_terms(groups, names(data), "groups")
  outcome <- new_expression(parts$outcome, data, parts$env, is_shared)
  outcome$horizon <- if (!is.null(horizon)) check_number(horizon, "horizon", 0, Inf, open = TRUE)
  check_calibration_formula(parts, outcome, terms, groups)
  score <- if (length(parts$predictions)) {
    expression <- new_expression(parts$predictions[[1L]], data, parts$env, is_shared)
    if (is_shared) share_expression(expression, data, design$arg) else expression
  }
  sample <- read_responses(design, outcome, score, evaluate)
  outcome <- learn_calibrated_outcome(outcome, sample, design, is_shared)
  sample$outcome <- outcome_values(outcome, sample$outcome, sample$rows, design$arg)
  outcome$mean <- weighted_means(sample$outcome, sample$weights)
  if (!is.null(score)) {
    x <- sample$score
    if (!is.null(horizon) && is.numeric(x) && any(x < -0.01, na.rm = TRUE)) {
      abort_not_risks(score$name, outcome)
    }
    score <- c(score, if (!is.factor(x)) learn_type(x))
    sample$score <- prediction_values(x, score$name, outcome, sample$rows)
    score$abstentions <- attr(sample$score, "abstentions")
    attr(sample$score, "abstentions") <- NULL
  }
  learn <- function(terms, role) learn_features(terms, sample$data, role, is_shared, design$arg)
  features <- learn(terms, "feature")
  groups <- if (length(labels(groups))) learn(groups, "group")
  blueprint <- list(
    outcome = outcome,
    score = score,
    features = features$blueprint,
    groups = groups$blueprint
  )
  sample <- c(sample, list(features = features$values, groups = groups$values))
  sample <- allow_for_censoring(sample, outcome, design$arg)
  if (!is.null(sample$censoring)) {
    blueprint$outcome$mean <- min(max(weighted_means(sample$outcome, sample$weights), 0), 1)
  }
  c(sample, list(blueprint = blueprint))
}

#' A survival model predicts its linear predictor unless it is asked for more
#' @param name String; the score or the argument.
#' @param outcome The outcome's expression, with its `horizon`.
#' @noRd
abort_not_risks <- function(name, outcome) {
  time <- survival_columns(outcome)$time %||% "time"
  abort_rectify(
    "prediction",
    c(
      "{.var {name}} must give risks of an event by the {.arg horizon}, between 0 and 1.",
      i = "For a Cox model, make a column {.code 1 - predict(model, transform(data, {time} = \\
           {outcome$horizon}), type = \"survival\")}, and write \\
           {.code {outcome$name} - risk ~ x}."
    )
  )
}

#' @param parts Result of [split_formula()].
#' @param outcome Its outcome's expression.
#' @param terms,groups The `terms` of the features and of the groups; the second may be `NULL`.
#' @noRd
check_calibration_formula <- function(parts, outcome, terms, groups) {
  most_groups <- 20L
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
  if (!is.null(attr(terms, "offset")) || attr(terms, "intercept") == 0L) {
    abort_rectify(
      "formula",
      c(
        "The right side of {.arg formula} lists features; it can't drop the intercept or add \\
         offsets.",
        i = "Give an initial prediction as {.code outcome - prediction ~ features}."
      )
    )
  }
  check_limit(length(attr(groups, "variables")) - 1L, most_groups, "grouping variables")
  uses <- lapply(list(feature = terms, group = groups), function(x) all.vars(attr(x, "variables")))
  for (role in names(uses)[length(outcome$inputs) > 0L]) {
    if (all(outcome$inputs %in% uses[[role]])) {
      abort_rectify("formula", "The outcome {.var {outcome$inputs}} can't also be a {role}.")
    }
  }
}

#' The variables that no row may lack, and the rows that count
#' @inheritParams learn_sample
#' @param outcome,score Expressions; the second may be `NULL`.
#' @inheritParams read_outcome
#' @return A result of [usable_sample()], with the values in all rows of the `outcome`, and of any
#'   `score` and `treatment`. A censored outcome is whether an event was seen, and has its `times`.
#' @noRd
read_responses <- function(design, outcome, score, read) {
  treatment <- design$columns$treatment
  values <- list(outcome = read_timed_outcome(outcome, design$data, design$arg, read))
  if (!is.null(score)) {
    values$score <- class_values(read(score, design$data, design$arg), score$name)
  }
  if (!is.null(treatment)) {
    values$treatment <- read_outcome(treatment, design$data, design$arg, read)
  }
  named <- stats::setNames(values, c(outcome$name, score$name, treatment$name))
  sample <- c(usable_sample(design, named, least_calibration_rows), values)
  if (!is.null(outcome$horizon)) {
    sample$times <- in_rows(sample$outcome, sample$rows)
    check_reaches_events(sample$times, outcome, design$arg)
    sample$outcome <- has_event(sample$outcome, outcome$horizon)
  }
  sample
}

#' The names of the columns that a fit reads from new rows
#' @param fit A list with the `blueprint` of [learn_sample()], and perhaps an `initial` predictor.
#' @noRd
fit_inputs <- function(fit) {
  blueprint <- fit$blueprint
  variables <- c(blueprint$features$variables, blueprint$groups$variables, list(blueprint$score))
  c(inputs_of(variables), names(fit[["initial"]][["input_types"]]))
}

#' Turn a censored outcome into pseudo-outcomes, by models that are fitted to each arm apart
#' @param sample A sample with `times`, whose `score` is probabilities or `NULL`; any other is
#'   returned.
#' @inheritParams check_follow_up
#' @inheritParams read_new_features
#' @param columns List of further columns that censoring may depend on.
#' @return The sample. If any row is censored, it has `censoring`: the columns of
#'   [weigh_censored_rows()], with the `outcome` as it was seen.
#' @noRd
allow_for_censoring <- function(sample, outcome, arg, columns = NULL) {
  times <- sample$times
  if (is.null(times)) {
    return(sample)
  }
  treatment <- if (!is.null(sample$treatment)) in_rows(as_category(sample$treatment), sample$rows)
  arms <- if (!is.null(treatment)) {
    split(seq_along(treatment), class_key(levels(treatment))[treatment])
  }
  if (length(arms) != 2L) {
    arms <- list(seq_len(nrow(times)))
  }
  where <- paste0(if (length(arms) > 1L) "an arm of ", "`", arg, "`")
  for (rows in arms) {
    check_follow_up(take_rows(times, rows), outcome, where)
  }
  if (!any(is_censored(times, outcome$horizon))) {
    return(sample)
  }
  columns <- c(sample$features, sample$groups, columns)
  columns <- columns[!duplicated(columns)]
  parts <- lapply(arms, function(rows) {
    weigh_censored_rows(
      take_rows(times, rows),
      outcome$horizon,
      lapply(columns, take_rows, rows),
      sample$weights[rows],
      sample$score[rows]
    )
  })
  censoring <- take_rows(do.call(rbind, parts), order(unlist(arms, use.names = FALSE)))
  warn_if_seldom_followed(censoring[, "followed"], sample$weights, arg)
  sample$outcome <- censoring[, "outcome"]
  censoring[, "outcome"] <- has_event(times, outcome$horizon)
  sample$censoring <- censoring
  sample
}

#' A sample as a learner needs it: if censored, 0/1 outcomes with censoring weights
#' @inheritParams sample_rows
#' @noRd
fitting_sample <- function(sample) {
  censoring <- sample$censoring
  if (!is.null(censoring)) {
    sample$outcome <- censoring[, "outcome"]
    sample$weights <- (sample$weights %||% 1) * censoring[, "weight"]
    sample$censoring <- NULL
  }
  sample
}

#' @param expression The outcome's expression.
#' @param sample Result of [read_responses()].
#' @inheritParams learn_sample
#' @noRd
learn_calibrated_outcome <- function(expression, sample, design, is_shared) {
  y <- sample$outcome
  if (!is_counts(in_rows(y, sample$rows))) {
    check_not_codes(expression, y, sample$rows)
  }
  sole <- sole_value(y, sample$rows)
  horizon <- expression$horizon
  if (!is_shareable(expression, nrow(design$data))) {
    expression <- column_expression(expression$name)
    expression$horizon <- horizon
  }
  outcome <- learn_outcome(expression, y, sample$rows, keeps_unseen = !is.null(sole))
  if (!is.null(horizon)) {
    outcome$classes <- paste(c("no event by", "event by"), format(horizon))
    sole <- if (!is.null(sole)) outcome$classes[1L + in_rows(y, sample$rows)[1L]]
  }
  if (!is.null(sole) && (is_shared || length(outcome$classes) == 1L)) {
    abort_constant_outcome(outcome$name, sole)
  }
  outcome[!names(outcome) %in% c("unseen", "rarest")]
}

#' Rows with outcomes, as a fit's blueprint reads them
#' @param blueprint The `blueprint` of [learn_sample()].
#' @inheritParams learn_sample
#' @param groups The `terms` of more groups, or `NULL`.
#' @return A sample, with its `data` and any `more_groups`, and without a `score`.
#' @noRd
read_sample <- function(blueprint, design, groups = NULL) {
  sample <- read_responses(design, blueprint$outcome, blueprint$score, evaluate_new)
  sample$outcome <- outcome_values(blueprint$outcome, sample$outcome, sample$rows, design$arg)
  score <- in_rows(sample$score, sample$rows)
  sample$score <- NULL
  sample <- c(
    sample,
    read_new_features(blueprint, sample$data, design$arg)[c("features", "groups")]
  )
  if (!is.null(groups)) {
    sample$more_groups <- learn_features(groups, sample$data, "group", FALSE, design$arg)$values
  }
  columns <- c(if (!is.null(score)) split_columns(score, "score"), sample$more_groups)
  allow_for_censoring(sample, blueprint$outcome, design$arg, columns)
}

#' Outcomes from which to take residuals, which are `NA` where the rows can't tell
#' @inheritParams learn_prediction
#' @param rows Result of [read_new_rows()].
#' @noRd
read_new_outcomes <- function(outcome, rows) {
  y <- read_timed_outcome(outcome, rows$data, "newdata", evaluate_new)
  if (is.null(outcome$horizon)) {
    return(outcome_values(outcome, y, all_rows(rows$data), "newdata"))
  }
  known <- which(is.finite(rowSums(y)))
  values <- rep(NA_real_, nrow(y))
  sample <- lapply(
    list(times = y, features = rows$features, groups = rows$groups, score = rows$initial),
    take_rows,
    known
  )
  if (length(known) && reaches_horizon(sample$times, outcome$horizon)) {
    sample$outcome <- has_event(sample$times, outcome$horizon)
    values[known] <- allow_for_censoring(sample, outcome, "newdata")$outcome
  }
  values
}

#' @inheritParams read_sample
#' @param newdata Data frame.
#' @param arg String; the name of the argument that holds it.
#' @return A list of the plain `data`, its `features` and its `groups`.
#' @noRd
read_new_features <- function(blueprint, newdata, arg) {
  data <- as_plain_frame(newdata, arg)
  signal_each_once(list(
    data = data,
    features = read_features(blueprint$features, data, arg),
    groups = if (!is.null(blueprint$groups)) read_features(blueprint$groups, data, arg)
  ))
}

#' Some rows of a sample
#' @param sample A sample.
#' @param rows Logical vector.
#' @noRd
sample_rows <- function(sample, rows) {
  fields <- intersect(
    c("features", "groups", "outcome", "weights", "cluster", "censoring"),
    names(sample)
  )
  if (all(rows)) sample[fields] else lapply(sample[fields], take_rows, rows)
}

#' @inheritParams outcome_columns
#' @noRd
outcome_values <- function(outcome, x, rows, arg) {
  if (outcome$type == "factor") {
    values <- load_columns(outcome_columns(outcome, x, outcome_outputs(outcome), rows, arg), rows)
    return(if (ncol(values) == 1L) values[, 1L] else values)
  }
  values <- as.double(in_rows(cast_variable(outcome, x, arg), rows))
  if (length(outcome$classes) && !is_zero_one(values)) {
    abort_rectify("mismatch", "{.var {outcome$name}} must be 0 or 1 in {.arg {arg}}.")
  }
  check_squares(values, outcome$name)
}

#' @param values Double vector, which is returned.
#' @param name String.
#' @noRd
check_squares <- function(values, name) {
  if (max(values, 0, na.rm = TRUE) - min(values, 0, na.rm = TRUE) > 1e100) {
    abort_rectify("infinite", "{.var {name}} is too large to square.")
  }
  values
}

#' Predictions on the outcome's scale. An abstention predicts the outcome's mean.
#' @inheritParams learn_prediction
#' @param abstentions Character vector of the labels that are known to be no class.
#' @return Numbers coded like the outcome, with any labels that are no class as `abstentions`.
#' @noRd
prediction_values <- function(x, name, outcome, rows = as.double(NROW(x)), abstentions = NULL) {
  check_complete(stats::setNames(list(x), name), rows, "predictions")
  has_classes <- length(outcome$classes) > 0L
  # Of two classes, a number is the probability of the second even when it is 0 or 1.
  outcome$is_numeric <- length(outcome$classes) <= 2L
  prediction <- learn_prediction(x, name, rows, outcome, needs_probability = has_classes)
  if (is.factor(x) && !anyNA(match_classes(observed_classes(x), abstentions))) {
    prediction$mismatch <- NULL
  }
  if (!is.null(prediction$mismatch)) {
    abort_mismatch(prediction)
  }
  if (prediction$form == "score") {
    values <- as.double(in_rows(cast_variable(prediction, x, "data"), rows))
    strays <- has_classes && (min(values) < 0 || max(values) > 1)
    return(if (strays) pmin(pmax(values, 0), 1) else check_squares(values, name))
  }
  columns <- prediction_columns(prediction, x, outcome, outcome_outputs(outcome), "data")
  values <- pmax(load_columns(columns$direct, rows), 0)
  if (length(columns$abstained)) {
    values <- values + load_columns(columns$abstained, rows) %*% t(outcome$mean)
  }
  unknown <- first_few(setdiff(prediction$abstentions, abstentions))
  if (length(unknown)) {
    rlang::inform(
      cli::format_inline("{.val {unknown}} in {.var {name}} predicts only the outcome's mean."),
      class = "rectify_message_abstained"
    )
  }
  if (ncol(values) == 1L) {
    values <- values[, 1L]
  }
  `attr<-`(values, "abstentions", if (length(unknown)) prediction$abstentions)
}

#' Probabilities that run against their class were meant for another
#' @param values Predictions, coded like the outcome.
#' @inheritParams sample_rows
#' @noRd
warn_if_reversed <- function(values, sample) {
  outcome <- sample$blueprint$outcome
  y <- sample$outcome
  if (is.null(outcome$classes)) {
    return(invisible())
  }
  column <- function(x, k) if (is.matrix(x)) x[, k] else x
  correlate <- function(k) suppressWarnings(stats::cor(column(values, k), column(y, k)))
  statistics <- vapply(seq_len(NCOL(y)), correlate, 0) * sqrt(NROW(y))
  reversed <- first_few(outcome$classes[outcome_outputs(outcome)][which(statistics < -4)])
  if (length(reversed)) {
    warn_rectify(
      "reversed",
      c(
        "The predicted chance that {.var {outcome$name}} is {.or {.val {reversed}}} runs against \\
         the outcome.",
        i = if (is.matrix(y)) {
          "Name the columns after the classes."
        } else if (!is.null(outcome$horizon)) {
          "If it is the chance of survival, subtract it from 1."
        } else {
          "If it is the chance of {.val {outcome$classes[1]}}, make that the second level, or \\
           write the outcome as {.code I(y == value)}."
        }
      )
    )
  }
}
