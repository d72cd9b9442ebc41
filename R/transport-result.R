# Beyond these a result keeps nothing for vcov(). Weighting has the lower limit because its
# covariance must be made at once, while the source's rows are at hand.
most_joint_estimates <- c(averaged = 2000L, weighted = 500L)

#' Assemble the result of transport(), and warn about what is fragile in it
#' @param results A list, named by target. Each has the columns from C, with an entry for each
#'   estimate; `variable`, `level`, `unaudited` and perhaps `lacking`, with one for each subgroup;
#'   and `diagnostics`.
#' @param about A list of `method`, `quantity`, `is_proportion` and perhaps `classes`, `q` or the
#'   `shift` model.
#' @param alpha Number.
#' @param joint What [joint_covariance()] takes, or `NULL` if there are too many estimates.
#' @param weights The source rows' weights, if the method has any.
#' @noRd
new_transport <- function(results, about, alpha, joint, weights = NULL) {
  has_spread <- vapply(about[["sources"]], function(source) !is.null(source[["spread"]]), NA)
  warn_about_overlap(results, length(has_spread) > 0L && all(has_spread))
  warn_about_subgroups(results)
  column <- function(name) unlist(lapply(results, `[[`, name), use.names = FALSE)
  counts <- vapply(results, function(result) length(result$estimate), 0L)
  outputs <- counts[[1L]] / length(results[[1L]]$level)
  labels <- list(
    target = rep(names(results), counts),
    variable = rep(column("variable"), each = outputs),
    level = rep(column("level"), each = outputs)
  )
  labels$class <- if (outputs > 1L && is.null(about[["q"]])) rep_len(about$classes, sum(counts))
  labels$quantile <- if (length(about[["q"]])) rep_len(paste0(100 * about$q, "%"), sum(counts))
  precision <- lapply(c(source_ess = "source_ess", target_ess = "target_ess"), column)
  shares <- lapply(c(source_share = "source_share", assumed_share = "assumed_share"), column)
  estimate <- column("estimate")
  se <- column("se")
  # Where nothing varies, a proportion's error is that of one case in the source.
  is_flat <- about$is_proportion & se <= 1e-10
  details <- list(
    method = about$method,
    quantity = about$quantity,
    alpha = alpha,
    precision = new_frame(c(labels, precision, shares)),
    diagnostics = lapply(results, `[[`, "diagnostics"),
    is_proportion = about$is_proportion,
    estimate = if (about$is_proportion) pmin(pmax(estimate, 0), 1) else estimate,
    se = se,
    interval_se = ifelse(is_flat, 1 / (precision$source_ess + 1), se),
    df = ifelse(is_flat, column("source_df"), column("df")),
    ends = do.call(rbind, lapply(unname(results), `[[`, "ends")),
    shift = about[["shift"]],
    joint = joint,
    weights = weights
  )
  structure(
    estimates_table(transport_estimates(details)),
    class = c("rectify_transport", "data.frame"),
    details = details
  )
}

#' @param details The attribute of a result of [transport()].
#' @return A result of [new_estimates()], without names.
#' @noRd
transport_estimates <- function(details) {
  ends <- details[["ends"]]
  shift <- details[["shift"]]
  own_ends <- function(tail) {
    if (!is.null(shift)) {
      return(label_shift_ends(shift, details$df, tail))
    }
    if (abs(2 * tail / details$alpha - 1) > 1e-8) {
      abort_rectify(
        "argument",
        "A quantile's interval needs the source; call {.fn transport} with that {.arg alpha}."
      )
    }
    replace(ends, is.nan(ends), NA)
  }
  new_estimates(
    details$estimate,
    details$se,
    details$df,
    covariance = NULL,
    alpha = details$alpha,
    rule = if (length(ends) || length(shift)) {
      "inversion"
    } else if (details$is_proportion) {
      "wilson"
    } else {
      "t"
    },
    labels = Filter(is.character, as.list(details$precision)),
    sample_size = if (!details$method %in% c("naive", "multi_cate") && !length(ends)) {
      details$diagnostics[[1L]]$source_rows
    },
    interval_se = details$interval_se,
    invert = own_ends
  )
}

#' @export
# nolint start: object_name_linter. The generic is in another file.
as_estimates.rectify_transport <- function(x) {
  details <- transport_details(x)
  if (!identical(x[["estimate"]], details[["estimate"]])) {
    abort_rectify(
      "argument",
      "This result was changed, or made by an earlier version; call {.fn transport} again."
    )
  }
  estimates <- transport_estimates(details)
  labels <- estimates$labels
  names <- estimate_names(labels, if (length(details$diagnostics) > 1L) labels$target)
  names(estimates$estimate) <- names
  estimates$covariance <- function() joint_covariance(details$joint, details$se, names)
  estimates
}
# nolint end

#' Targets are independent of each other, and share the source
#' @param joint A result of [averaged_covariances()], or its argument, or `NULL`.
#' @param se,names Vectors with an entry for each estimate.
#' @noRd
joint_covariance <- function(joint, se, names) {
  if (is.null(joint)) {
    abort_rectify(
      "limit",
      c(
        "These {length(se)} estimates are too many for a joint covariance.",
        i = "Transport to fewer targets or subgroups at a time; {.topic transport-methods} gives \\
             the limits."
      )
    )
  }
  parts <- if (is.null(joint[["sums"]])) joint else averaged_covariances(joint)
  covariance <- parts$source
  target <- rep(seq_along(parts$targets), vapply(parts$targets, nrow, 0L))
  for (k in seq_along(parts$targets)) {
    own <- which(target == k)
    covariance[own, own] <- covariance[own, own] + parts$targets[[k]]
  }
  # A standard error may come from replicate weights or a floor, and the correlations do not.
  ratios <- se / sqrt(pmax(diag(covariance), .Machine$double.xmin))
  covariance <- covariance * tcrossprod(ratios)
  covariance[is.nan(covariance)] <- NA
  `dimnames<-`(covariance, list(names, names))
}

#' Put names to the comparison of a target with the source
#' @param comparison The tables from C, which hold positions in the source's description.
#' @param source Result of [source_summary()].
#' @param rows Number; the target's rows.
#' @param heaviest Number; the largest share of the target's weight that one row has.
#' @noRd
label_comparison <- function(comparison, source, rows, heaviest) {
  names <- source$variables$name
  functions <- lapply(source$basis_functions, `[`, comparison$balance$position)
  labels <- list(
    variable = names[functions$variable],
    level = replace(functions$label, functions$level < 0L, "(missing)")
  )
  comparison$overlap$variable <- names[comparison$overlap$variable]
  list(
    source_rows = source$rows,
    target_rows = rows,
    heaviest_target = heaviest,
    overlap = comparison$overlap,
    balance = c(labels, comparison$balance[-1L])
  )
}

#' @param comparison A list with an `overlap` table.
#' @return The largest share of the target that one variable puts outside the source.
#' @noRd
share_outside <- function(comparison) {
  max(comparison$overlap$in_target - comparison$overlap$in_source, 0)
}

#' Which subgroups have no term of their own in every source's correction?
#' @param sources List of results of [source_summary()].
#' @param tables List with the `count` and `cells` of each term of `by`.
#' @return A logical vector with an entry for each subgroup.
#' @noRd
unaudited_cells <- function(sources, tables) {
  is_unaudited <- function(table) {
    audited <- rep(TRUE, table$count)
    for (source in sources) {
      for (name in names(table$cells)) {
        audited <- audited & is_audited(source, name, table$cells[[name]])
      }
    }
    !audited
  }
  unlist(lapply(tables, is_unaudited), use.names = FALSE)
}

#' @inheritParams label_comparison
#' @param name String; a variable of `by`.
#' @param values Vector of its values.
#' @noRd
is_audited <- function(source, name, values) {
  functions <- source$basis_functions
  is_used <- seq_along(functions$level) %in% source$terms | functions$kind == "none"
  own <- is_used & source$variables$name[functions$variable] == name
  is_level <- own & source$variables$is_factor[functions$variable]
  is_two_valued <- any(own & functions$level == 0L & functions$kind == "indicator")
  is_two_valued | class_key(as.character(values)) %in% class_key(functions$label[is_level])
}

#' Why one target's estimate is fragile
#' @param result One target's part of what [new_transport()] takes.
#' @param is_corrected Flag; does the interval widen as the target leaves the source? That of
#'   `"ipsw"` does not, nor that of a fit in format 1, and so they are doubted sooner.
#' @return A character vector of sentences, empty when all is well.
#' @noRd
overlap_problems <- function(result, is_corrected) {
  checks <- result$diagnostics
  overlap <- checks$overlap
  is_small <- function(effective, rows) effective < min(rows / 10, if (is_corrected) 30 else 200)
  is_assumed <- isTRUE(result$assumed_share[1L] > 1 / 5)
  is_thin <- is_small(result$source_ess[1L], checks$source_rows)
  excess <- overlap$in_target - overlap$in_source
  is_grave <- !is_corrected | is_assumed | is_thin | overlap$in_source == 0 | excess > 0.25
  is_worst <- is_assumed & excess > 0 & excess == max(excess, 0)
  flagged <- which(overlap$flagged & is_grave | is_worst)
  flagged <- first_few(intersect(order(-overlap$in_target), flagged))
  c(
    sprintf(
      "%s of the target has values of `%s` that are rare or absent in the source.",
      format_share(overlap$in_target[flagged]),
      overlap$variable[flagged]
    ),
    if (is_small(result$target_ess[1L], checks$target_rows)) {
      sprintf(
        "One row has %s of the target's weight; its effective sample size is %s of %s rows.",
        format_share(checks$heaviest_target),
        format_rows(result$target_ess[1L]),
        format_rows(checks$target_rows)
      )
    },
    if (is_assumed) {
      sprintf(
        "%s of the variance allows for extrapolation and unseen levels.",
        format_share(result$assumed_share[1L])
      )
    },
    if (length(flagged) || is_thin) {
      sprintf(
        "The source's effective sample size is %s of %s rows (%s).",
        format_rows(result$source_ess[1L]),
        format_rows(checks$source_rows),
        format_share(result$source_ess[1L] / checks$source_rows)
      )
    }
  )
}

#' One warning for all targets
#' @param results Named list, as [new_transport()] takes.
#' @inheritParams overlap_problems
#' @noRd
warn_about_overlap <- function(results, is_corrected) {
  problems <- Filter(length, lapply(results, overlap_problems, is_corrected))
  if (!length(problems)) {
    return(invisible())
  }
  shown <- first_few(problems)
  lines <- unlist(shown, use.names = FALSE)
  if (length(results) > 1L) {
    lines <- paste0(rep(names(shown), lengths(shown)), ": ", lines)
  }
  count <- length(problems)
  warn_rectify(
    "overlap",
    c(
      "Overlap is poor or weights are extreme for {count} target{?s}.",
      stats::setNames(sprintf("{lines[%d]}", seq_along(lines)), rep("x", length(lines))),
      i = "The estimate extrapolates or rests on few rows; {.fn summary} has the details."
    )
  )
}

#' @inheritParams warn_about_overlap
#' @param field `"unaudited"` or `"lacking"`: a logical vector in each result.
#' @return The names of the subgroups that it marks.
#' @noRd
marked_subgroups <- function(results, field) {
  unique(unlist(lapply(results, function(result) {
    paste(result$variable, "=", result$level)[result[[field]]]
  })))
}

#' @inheritParams warn_about_overlap
#' @noRd
warn_about_subgroups <- function(results) {
  unaudited <- marked_subgroups(results, "unaudited")
  if (length(unaudited)) {
    warn_rectify(
      "unaudited",
      c(
        "The fit has no adjustment for {length(unaudited)} subgroup{?s}, so the interval{?s} may \\
         miss.",
        x = "Such as {.val {first_few(unaudited)}}.",
        i = "A subgroup needs its variable in the fit's {.arg groups}, and enough source rows."
      )
    )
  }
  lacking <- marked_subgroups(results, "lacking")
  if (length(lacking)) {
    warn_rectify(
      "lacking",
      c(
        "The source has too few rows in {length(lacking)} subgroup{?s}, left as {.code NA}.",
        x = "Such as {.val {first_few(lacking)}}."
      )
    )
  }
}
