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
  scored <- function(given, may_abstain) {
    votes <- evaluate(given, spec$data)
    if (NCOL(votes) > 1L || !names_winners(class_values(votes, given$name), pairs, columns)) {
      return(given)
    }
    report_abstentions(score_votes(votes, pairs, columns, given$name, may_abstain), given$name)
    # Value labels do not reach a call, so it looks them up. A code with none stands for itself.
    codes <- value_labels(as_values(votes))
    if (length(codes) && is.null(cast_numbers(names(codes)))) {
      position <- call("match", given$expr, unname(codes))
      given$expr <- bquote(ifelse(is.na(.(position)), .(given$expr), .(names(codes))[.(position)]))
    }
    pairs_call <- as.call(c(quote(.new_pairs), unname(sides)))
    given$expr <- call(".score_votes", given$expr, pairs_call, columns, given$name, may_abstain)
    given$scope[names(term$scope)] <- term$scope
    # Saved fits call these two by name, so they can't be renamed.
    given$scope$.score_votes <- package_function("score_votes", "rectify")
    given$scope$.new_pairs <- package_function("new_pairs", "rectify")
    replace(given, "inputs", list(union(given$inputs, term$inputs)))
  }
  # The outcome's inputs are the columns that only labeled rows have.
  spec$outcome <- replace(scored(spec$outcome, FALSE), "inputs", list(spec$outcome$inputs))
  spec$predictions <- lapply(spec$predictions, scored, TRUE)
  spec
}

#' Are these votes, and not scores?
#' @inheritParams score_votes
#' @noRd
names_winners <- function(votes, pairs, columns) {
  numbers <- cast_numbers(votes)
  if (is.null(numbers) || is.factor(votes) && is.null(cast_numbers(levels(votes)))) {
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
#' @param may_abstain Logical; does a vote that names no winner count as a tie?
#' @return A numeric vector, with any such votes as the attribute `abstentions`.
#' @noRd
score_votes <- function(votes, pairs, columns, name, may_abstain) {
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
  abstains <- is_known & !(first | second | is_tie)
  unread <- which(is_known & is_ambiguous | abstains & !may_abstain)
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
  scores <- replace((1 + first - second) / 2, is.na(votes), NA)
  `attr<-`(scores, "abstentions", if (any(abstains)) votes[abstains])
}

#' @param scores Result of [score_votes()].
#' @inheritParams score_votes
#' @noRd
report_abstentions <- function(scores, name) {
  votes <- attr(scores, "abstentions")
  if (length(votes)) {
    sentence <- cli::format_inline(
      "{.var {name}} names no winner in {length(votes)} row{?s}, counted as {?a tie/ties}: ",
      "{.val {first_few(observed_classes(votes))}}."
    )
    rlang::inform(sentence, class = "rectify_message_abstained")
  }
}
