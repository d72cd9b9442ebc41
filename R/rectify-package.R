#' @section Options:
#' * `rectify.threads`: how many threads a fit may use. The default is 2. Results do not depend on
#'   it, and a worker that was forked after rectify was loaded uses one.
#' * `rectify.avx2`: `FALSE` runs the portable arithmetic on processors that have AVX2.
#'
#' @section Conditions:
#' Every error inherits from `rectify_error` and every warning from `rectify_warning`.
#'
#' @keywords internal
#' @useDynLib rectify, .registration = TRUE
#' @importFrom rlang %||%
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

#' The settings that every call into C takes
#' @noRd
native_runtime <- function() {
  threads <- getOption("rectify.threads")
  avx2 <- getOption("rectify.avx2")
  if (is.null(threads)) {
    threads <- 2L
  } else {
    check_number(threads, "options(rectify.threads)", lower = 1, upper = 256, whole = TRUE)
  }
  list(threads = threads, avx2 = is.null(avx2) || !isFALSE(avx2))
}

#' How data are read
#'
#' Every function reads its data by the same rules, and reads new rows as it read the first ones.
#'
#' @section Columns:
#' | Column | Read as | In new rows it may also be |
#' |---|---|---|
#' | Numbers, `integer64` | numbers | logical, or text that reads wholly as numbers |
#' | A matrix | its columns | in another order, if they are named |
#' | `Date`, `POSIXct` | days, seconds | either of the two, or text such as `2020-12-31` |
#' | `difftime` | numbers in its own units | in any units |
#' | Text, a factor, logical | classes | any of the three, with levels in any order |
#' | Value labels on every value | classes | labels numbered otherwise, text, or the bare codes |
#'
#' `as.numeric(x)` in a formula takes the codes beneath value labels. A constant or function that a
#' formula takes from the workspace is kept with the fit.
#'
#' @section Text:
#' Padding and Unicode form never matter, and blank text is missing. Text that differs only in case
#' or in end punctuation (`. , ; : ! ?`) is one class, under its commonest spelling, also in a
#' comparison such as `I(label == "toxic")`. The levels of a factor that is a covariate or a group
#' stay apart, so that `AA` and `Aa` can be genotypes; in either case a covariate with such values
#' gets a warning. Names of clusters, strata and absorbed
#' effects that differ only in case stay apart, also with a warning.
#'
#' Text is put in alphabetical order, the same in every locale: without regard to case or to the
#' accents of Latin-1, and otherwise by code point. A factor keeps its own order.
#'
#' @section Outcomes:
#' Of two classes the second is modelled, as in [glm()], and the print-out names it. `0` and `FALSE`
#' always come first. A likely typo, such as a few `"Y"` among many `"Yes"`, gets a warning.
#'
#' Up to 12 whole numbers between -20 and 20, other than 0 and 1, could be classes or amounts. Write
#' `factor(y)` or `as.numeric(y)` to say which, or name the `model` of [ipd()]. Whole numbers
#' that start at 0 and go above 2 are read as counts, but [ipd()] still needs to be told whether
#' their model is `"ols"` or `"poisson"`.
#'
#' @section Predictions:
#' A prediction is a number, a class, the probability of the second class, or a matrix of class
#' probabilities. Classes are matched by name. A predicted class that the outcome lacks, such as
#' `"unsure"`, is an abstention: its row is kept, and predicts what the labels alone would. Only
#' [ipd_boot()], which hands the prediction to your statistic, refuses it.
#'
#' A column of probabilities has its class's name, perhaps with a prefix or suffix that all share,
#' as in `prob_cat`. If no name is a class, the columns are in class order. A row that adds to
#' within 0.05 of one (more with many classes, to allow for rounding) is rescaled.
#'
#' @section Designs:
#' A column such as `weights` is written `~w`, `"w"` or `w`, and subgroups as `~ sex + race`,
#' `c("sex", "race")` or `sex`. A row of weight zero is left out. `na_action = "na.omit"` drops and
#' reports the rows that lack a value which is needed.
#'
#' A design from [survey::svydesign()] may stand for any data frame that has outcomes. [ipd()] and
#' the targets of [transport()] take their variance from it, and take replicate weights too.
#' Elsewhere its weights and first-stage clusters are used, and in [ipd_boot()] its strata; what is
#' left out, such as a finite population correction, would narrow the intervals.
#'
#' @section Limits:
#' An outcome or a prediction has at most 10,000 spellings, and an outcome at most 100 classes.
#' @name rectify_data
NULL
