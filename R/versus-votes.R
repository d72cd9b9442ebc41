# Votes that name the winner become the scores that versus() models: 1, 0, or 0.5 for a tie.

#' A spec whose outcome and predictions are scores, if they were votes
#' @inheritParams fit_ipd
#' @noRd
with_scored_votes <- function(spec, options) {
  terms <- versus_among(spec$variables)
  if (length(terms) != 1L || identical(options$model, "multinomial")) {
    return(spec)
  }
  term <- terms[[1L]]
  pairs <- evaluate(term, spec$data)
  sides <- as.list(match.call(versus, term$expr))[c("a", "b")]
  columns <- vapply(sides, expression_name, "", USE.NAMES = FALSE)
  scored <- function(given, inputs = union(given$inputs, term$inputs)) {
    votes <- evaluate(given, spec$data)
    if (NCOL(votes) > 1L || !names_winners(class_values(votes, given$name), pairs, columns)) {
      return(given)
    }
    # Inside the expression, a vote that names no winner would be reported as a failed call.
    score_votes(votes, pairs, columns, given$name)
    pairs_call <- as.call(c(quote(.new_pairs), unname(sides)))
    given$expr <- call(".score_votes", given$expr, pairs_call, columns, given$name)
    given$scope[names(term$scope)] <- term$scope
    # Saved fits call these two by name, so they can't be renamed.
    given$scope$.score_votes <- package_function("score_votes", "rectify")
    given$scope$.new_pairs <- package_function("new_pairs", "rectify")
    replace(given, "inputs", list(inputs))
  }
  # The outcome's inputs are the columns that only labeled rows have.
  spec$outcome <- scored(spec$outcome, spec$outcome$inputs)
  spec$predictions <- lapply(spec$predictions, scored)
  spec
}

#' Are these votes, and not scores?
#' @inheritParams score_votes
#' @noRd
names_winners <- function(votes, pairs, columns) {
  numbers <- cast_numbers(votes)
  if (is.null(numbers)) {
    return(is.factor(votes) && !all(is.na(match_classes(levels(votes), c(columns, levels(pairs))))))
  }
  # Numbers name winners if all do, but for any one code for a tie.
  ids <- suppressWarnings(as.numeric(levels(pairs)))
  if (anyNA(ids)) {
    return(FALSE)
  }
  others <- numbers[which(numbers != ids[pairs[, 1L]] & numbers != ids[pairs[, 2L]])]
  length(unique(others)) <= 1L && sum(ids %in% numbers) > 2L
}

#' @param votes Vector.
#' @param pairs Result of [new_pairs()].
#' @param columns Character vector; the names of the two sides' columns.
#' @param name String; that of `votes`.
#' @return A numeric vector.
#' @noRd
score_votes <- function(votes, pairs, columns, name) {
  votes <- as_category(as_values(votes))
  contestant <- match_classes(levels(votes), levels(pairs))[votes]
  side <- match_classes(levels(votes), columns)[votes]
  wins <- function(k) (side == k | contestant == pairs[, k]) %in% TRUE
  first <- wins(1L)
  second <- wins(2L)
  is_tie <- grepl("^tie(?!\\p{L})", class_key(levels(votes)), perl = TRUE)[votes] &
    is.na(contestant)
  is_known <- !is.na(votes) & !is.na(pairs[, 1L] + pairs[, 2L])
  is_ambiguous <- first & second & pairs[, 1L] != pairs[, 2L]
  unread <- which(is_known & (is_ambiguous | !(first | second | is_tie)))
  if (length(unread)) {
    row <- unread[1L]
    abort_rectify(
      "outcome",
      c(
        "{.var {name}} does not say who won in {length(unread)} row{?s}.",
        x = "One has {.val {as.character(votes[row])}}, where \\
             {.val {levels(pairs)[pairs[row, 1L]]}} meets {.val {levels(pairs)[pairs[row, 2L]]}}.",
        i = "A vote is the winner's name, the name of its column ({.or {.val {columns}}}), or \\
             {.val tie}.",
        i = if (is_ambiguous[row]) "A column has a contestant's name. Rename the column."
      )
    )
  }
  # A row that lacks a contestant keeps its label, so that it is reported for what it lacks.
  replace((1 + first - second) / 2, is.na(votes), NA)
}
