# In a blueprint, versus() gives *pairs*: a matrix of each row's two codes, with their `levels`.

most_contestants <- 500L

#' Name the package in a call to versus(), so that it need not be attached
#' @inheritParams new_expression
#' @noRd
qualify_versus <- function(expr, env) {
  is_bare <- is.call(expr) && identical(expr[[1L]], quote(versus))
  if (is_bare && identical(get0("versus", env, "function", ifnotfound = versus), versus)) {
    expr[[1L]] <- quote(rectify::versus)
  }
  expr
}

#' @inheritParams evaluate
#' @noRd
is_versus <- function(expression) {
  is.call(expression$expr) && identical(expression$expr[[1L]], quote(rectify::versus))
}

#' @inheritParams inputs_of
#' @noRd
versus_among <- function(expressions) {
  expressions[vapply(expressions, is_versus, NA)]
}

#' @param x Anything.
#' @noRd
is_pairs <- function(x) {
  is.object(x) && inherits(x, "rectify_pairs")
}

#' @inheritParams versus
#' @noRd
new_pairs <- function(a, b, levels = NULL) {
  is_valid <- function(x) is_column(x, length(a)) && NCOL(x) == 1L
  if (missing(a) || missing(b) || !is_valid(a) || !is_valid(b)) {
    abort_rectify("argument", "{.fn versus} needs two columns of names, of the same length.")
  }
  sides <- lapply(list(a, b), function(x) as_category(as_values(x)))
  spellings <- unique(unlist(lapply(sides, base::levels)))
  is_users_order <- is.factor(a) && identical(levels(a), levels(b)) && !is_alphabetical(levels(a))
  if (is.numeric(a) && is.numeric(b)) {
    spellings <- spellings[order(suppressWarnings(as.numeric(spellings)))]
  } else if (!is_users_order) {
    spellings <- spellings[text_order(spellings)]
  }
  codes <- unlist(lapply(sides, function(x) match(levels(x), spellings)[x]))
  pairs <- structure(matrix(codes, ncol = 2L), levels = spellings, class = "rectify_pairs")
  seen <- observed_classes(pairs)
  check_limit(length(seen), most_contestants, "contestants in `versus()`")
  recode_pairs(pairs, if (is.null(levels)) seen else check_contestants(levels, seen))
}

#' @param levels Anything.
#' @param seen Character vector of the contestants in the data.
#' @noRd
check_contestants <- function(levels, seen) {
  contestants <- if (is.atomic(levels)) clean_text(as.character(levels))
  if (!length(contestants) || anyNA(contestants) || anyDuplicated(class_key(contestants))) {
    abort_argument(levels, "levels", "the contestants' names, each once")
  }
  check_limit(length(contestants), most_contestants, "contestants in `versus()`")
  absent <- first_few(seen[is.na(match_classes(seen, contestants))])
  if (length(absent)) {
    abort_rectify("level", "{.val {absent}} {?is/are} not among the levels of {.fn versus}.")
  }
  contestants
}

#' Pairs whose first levels are `contestants`, followed by any others that occur
#' @param x Pairs.
#' @param contestants Character vector.
#' @noRd
recode_pairs <- function(x, contestants) {
  if (identical(levels(x), contestants)) {
    return(x)
  }
  both <- recode_classes(new_factor(x, levels(x)), contestants)
  structure(both, dim = dim(x), class = "rectify_pairs")
}

#' @export
`[.rectify_pairs` <- function(x, ...) {
  part <- NextMethod()
  if (NCOL(part) == 2L) structure(part, levels = levels(x), class = class(x)) else part
}

#' @export
as.vector.rectify_pairs <- function(x, mode = "any") {
  as.vector(levels(x)[c(unclass(x))], mode)
}

#' @inheritParams recode_pairs
#' @inheritParams learn_levels
#' @noRd
learn_versus <- function(x, rows, name) {
  x <- in_rows(x, rows)
  contestants <- levels(x)[level_counts(x) > 0L]
  meets <- diag(length(contestants)) > 0
  codes <- stats::na.omit(unclass(recode_pairs(x, contestants)))
  meets[rbind(codes, codes[, 2:1])] <- TRUE
  linked <- newest <- seq_along(contestants) == 1L
  while (any(newest)) {
    newest <- !linked & colSums(meets[newest, , drop = FALSE]) > 0
    linked <- linked | newest
  }
  if (length(contestants) < 2L) {
    abort_rectify("collinear", "{.var {name}} needs at least two contestants in the labeled rows.")
  }
  if (!all(linked)) {
    abort_rectify(
      "disconnected",
      c(
        "Some contestants in {.var {name}} never meet in the labeled rows, directly or through \\
         others, so their strengths can't be compared.",
        x = "Nothing links {.val {first_few(contestants[linked])}} with \\
             {.val {first_few(contestants[!linked])}}.",
        i = "Label comparisons between these groups, or fit each group by itself."
      )
    )
  }
  list(type = "versus", width = 2L, levels = contestants)
}

#' @inheritParams factor_columns
#' @noRd
versus_columns <- function(variable, x, rows) {
  has_others <- nlevels(x) > length(variable$levels)
  unseen <- if (has_others) first_few(new_levels(variable, take_rows(x, row_numbers(rows))))
  if (length(unseen)) {
    abort_rectify(
      "level",
      c(
        "No labeled row has {.val {unseen}} in {.var {variable$name}}.",
        i = "Label some comparisons of each contestant, or drop the rows of those that have none."
      )
    )
  }
  pairs_columns(x, length(variable$levels))
}

#' A native column for each contestant but the first, which looks up the row's pair
#' @inheritParams recode_pairs
#' @param count Integer; a row with a level beyond so many is missing.
#' @noRd
pairs_columns <- function(x, count) {
  known <- function(side) seq_len(count)[x[, side]]
  pairs <- cross_in_order(known(1L), known(2L), count)
  lapply(seq_len(count)[-1L], function(k) {
    lookup_columns(pairs$codes, (pairs$first == k) - (pairs$second == k))[[1L]]
  })
}

#' @inheritParams recode_pairs
#' @noRd
pairs_matrix <- function(x, contestants) {
  values <- load_columns(pairs_columns(x, length(contestants)), as.double(nrow(x)))
  `colnames<-`(replace(values, is.nan(values), NA), contestants[-1L])
}
