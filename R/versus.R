#' Pairwise comparisons in a formula
#'
#' `versus(a, b)` is a term for rows that each compare two contestants, such as two models' answers
#' to one question. It gives every contestant a strength, and each row the strength of `a` less that
#' of `b`. With the logistic model, which is then the default of [ipd()], this is the Bradley-Terry
#' model. [ranks()] turns the fit into a leaderboard.
#'
#' The outcome, like a judge's prediction, is 1 when `a` wins, 0 when `b` wins and 0.5 for a tie.
#' In [ipd()] either may instead name the winner or the winner's column, as `"model_a"` does in
#' `versus(model_a, model_b)`. A tie is then any text whose first word is `"tie"`. Any other verdict
#' of a judge, such as `"error"`, counts as a tie, with a message; in the outcome it is refused.
#' Verdicts that never name a contestant or a column, such as `"A"` and `"B"`, are predicted
#' classes: the default method learns from the labels what each means, and the others refuse them.
#'
#' The intercept is the advantage of the first position, and `0 +` drops it. Each coefficient is a
#' strength less that of the first level, the baseline.
#'
#' Names that differ only in case, padding or end punctuation are one contestant. The labeled rows
#' must link every two contestants, directly or through others. There may be at most 500.
#'
#' @param a,b Vectors of the contestants' names or numbers.
#' @param levels A character vector of all the contestants, with the baseline first. The default is
#'   the levels that two factors share, or else alphabetical order.
#' @return A matrix with a column for each level but the first: 1 where it is `a`, -1 where it is
#'   `b`, and otherwise 0. So the term also works in [glm()]. [ipd()] never stores this matrix.
#' @examples
#' versus(c("ant", "bee", "cat"), c("bee", "cat", "ant"))
#'
#' strength <- c(ant = 0, bee = 0.3, cat = 1, dog = 2)
#' games <- data.frame(a = sample(names(strength), 3000, TRUE))
#' games$b <- sample(names(strength), 3000, TRUE)
#' margin <- strength[games$a] - strength[games$b] + rlogis(3000)
#' games$judge <- as.numeric(margin + 0.5 + rnorm(3000) > 0)
#' games$human <- replace(as.numeric(margin > 0), -(1:400), NA)
#' ipd(human - judge ~ versus(a, b), games)
#' @export
versus <- function(a, b, levels = NULL) {
  pairs <- new_pairs(a, b, levels)
  contestants <- levels(pairs)
  x <- pairs_matrix(pairs, contestants)
  structure(x, contestants = contestants, class = c("rectify_versus", class(x)))
}

#' @importFrom stats makepredictcall
#' @export
makepredictcall.rectify_versus <- function(var, call) {
  if (rlang::is_call(call, "versus")) {
    call <- match.call(versus, call)
    call$levels <- attr(var, "contestants")
  }
  call
}

#' The model for an outcome, given that any versus() term needs to know who won
#' @param variables List of the covariates' expressions.
#' @inheritParams model_outcome
#' @return `model`, or its default if versus() sets one.
#' @noRd
versus_model <- function(variables, expression, x, rows, model) {
  if (!length(versus_among(variables)) || identical(model, "multinomial")) {
    return(model)
  }
  y <- in_rows(cast_numbers(x), rows)
  is_score <- !is.null(y) && min(y) >= 0 && max(y) <= 1
  # Codes such as 1 and 2 for the winner's side would turn the ranking upside down.
  is_coded <- identical(model, "logistic") || is.null(model) && length(unique(y)) <= 3L
  if (is.null(y) || !is_score && is_coded) {
    abort_rectify(
      "outcome",
      c(
        "With {.fn versus}, {.var {expression$name}} must be 1 when the first side wins, 0 when \\
         the second does, and 0.5 for a tie.",
        x = "It holds {.val {first_few(observed_classes(as_category(x), rows))}}.",
        i = "It may also hold the winner's name or the name of the winner's column, and {.val tie}."
      )
    )
  }
  model %||% if (is_score) "logistic"
}

#' Linked strengths can be collinear only through the intercept
#' @param blueprint Result of [learn_model_matrix()].
#' @param involved Character vector of the collinear columns.
#' @noRd
confounds_position <- function(blueprint, involved) {
  strengths <- blueprint$names[blueprint$assign %in% versus_terms(blueprint)]
  is_main <- all(lengths(blueprint$terms[versus_terms(blueprint)]) == 1L)
  blueprint$intercept &&
    is_main &&
    length(strengths) &&
    all(involved %in% c(strengths, "(Intercept)"))
}

#' @param blueprint A blueprint.
#' @noRd
describe_baselines <- function(blueprint) {
  baselines <- vapply(versus_among(blueprint$variables), function(term) term$levels[1L], "")
  sprintf("Strengths are relative to the baseline, %s.", double_quote(baselines))
}

#' The positions of the terms that have a versus() in them
#' @param blueprint A blueprint.
#' @noRd
versus_terms <- function(blueprint) {
  names <- names(versus_among(blueprint$variables))
  which(vapply(blueprint$terms, function(coding) any(names(coding) %in% names), NA))
}
