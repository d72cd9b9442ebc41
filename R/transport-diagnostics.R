#' Compare a target with the source, one variable at a time
#' @param sources List of results of [source_summary()]; the one that covers least is reported.
#' @param means For each source, the target's weighted means of its atoms.
#' @param rows Number; the target's rows.
#' @param heaviest Number; the largest share of the target's weight that one row has.
#' @noRd
diagnose_overlap <- function(sources, means, rows, heaviest) {
  overlaps <- Map(overlap_table, sources, means)
  worst <- which.max(vapply(overlaps, share_outside, 0))
  source <- sources[[worst]]
  list(
    source_rows = source$rows,
    target_rows = rows,
    heaviest_target = heaviest,
    overlap = overlaps[[worst]],
    balance = balance_table(source, means[[worst]])
  )
}

#' Each sample's share of values that are rare or absent in the source
#' @param source Result of [source_summary()].
#' @param means Numeric vector; the target's weighted means of the source's atoms.
#' @noRd
overlap_table <- function(source, means) {
  atoms <- source$atoms
  shares <- rowsum(atoms$outside * cbind(atoms$mean, means), atoms$variable, reorder = FALSE)
  variables <- unique(atoms$variable)
  is_factor <- source$variables$is_factor[variables]
  shares <- round(unname(shares) + is_factor, 10L)
  # Any sample has a few numbers beyond another's range; a level that the source lacks is no chance.
  allowance <- ifelse(is_factor & shares[, 1L] == 0, 0, 0.05 + 10 / source$rows)
  table <- list(
    variable = source$variables$name[variables],
    in_source = shares[, 1L],
    in_target = shares[, 2L],
    flagged = shares[, 2L] - shares[, 1L] > allowance
  )
  lapply(table, `[`, variables <= source$feature_count + source$group_count)
}

#' Means in both samples, and their gap in source standard deviations
#' @inheritParams overlap_table
#' @noRd
balance_table <- function(source, means) {
  atoms <- source$atoms
  is_value <- atoms$level == atom_levels[["value"]]
  is_share <- !is_value | atoms$kind == "indicator"
  deviation <- ifelse(is_share, sqrt(abs(atoms$mean * (1 - atoms$mean))), 1)
  original <- function(mean) ifelse(is_value, atoms$center + atoms$scale * mean, mean)
  table <- list(
    variable = source$variables$name[atoms$variable],
    level = replace(atoms$label, atoms$level == atom_levels[["missing"]], "(missing)"),
    in_source = original(atoms$mean),
    in_target = original(means),
    difference = ifelse(deviation > 1e-6, (means - atoms$mean) / deviation, NA)
  )
  lapply(table, `[`, is_value | atoms$outside < 0 | atoms$kind != "none")
}

#' Which subgroups have no term of their own in every source's correction?
#' @inheritParams diagnose_overlap
#' @param tables List with the `cells` of each term of `by`.
#' @return A logical vector with an entry for each subgroup.
#' @noRd
unaudited_cells <- function(sources, tables) {
  unlist(
    use.names = FALSE,
    lapply(tables, function(table) {
      audited <- TRUE
      for (source in sources) {
        for (name in names(table$cells)) {
          audited <- audited & is_audited(source, name, table$cells[[name]])
        }
      }
      !audited
    })
  )
}

#' @inheritParams overlap_table
#' @param name String; a variable of `by`.
#' @param values Vector of its values.
#' @noRd
is_audited <- function(source, name, values) {
  atoms <- source$atoms
  is_used <- seq_along(atoms$level) %in% source$terms | atoms$kind == "none"
  own <- is_used & source$variables$name[atoms$variable] == name
  is_level <- own & source$variables$is_factor[atoms$variable]
  is_two_valued <- any(own & atoms$level == atom_levels[["value"]] & atoms$kind == "indicator")
  is_two_valued | class_key(as.character(values)) %in% class_key(atoms$label[is_level])
}

#' @param overlap Result of [overlap_table()].
#' @return The largest share of the target that one variable puts outside the source.
#' @noRd
share_outside <- function(overlap) {
  max(overlap$in_target - overlap$in_source, 0)
}

#' @param share Numeric vector from 0 to 1.
#' @noRd
format_share <- function(share) {
  paste0(as.character(signif(100 * share, 2L)), "%")
}

#' @param rows Numeric vector.
#' @noRd
format_rows <- function(rows) {
  format_count(round(rows))
}

#' Why one target's estimate is fragile
#' @param result One target's part of what [new_transport()] takes.
#' @return A character vector of sentences, empty when all is well.
#' @noRd
overlap_problems <- function(result) {
  checks <- result$diagnostics
  overlap <- checks$overlap
  flagged <- first_few(intersect(order(-overlap$in_target), which(overlap$flagged)))
  is_small <- function(effective, rows) effective < min(rows / 10, 200)
  c(
    sprintf(
      "%s of the target has values of `%s` that are rare or absent in the source.",
      format_share(overlap$in_target[flagged]),
      overlap$variable[flagged]
    ),
    if (is_small(result$target_rows[1L], checks$target_rows)) {
      sprintf(
        "One row has %s of the target's weight; its effective sample size is %s of %s rows.",
        format_share(checks$heaviest_target),
        format_rows(result$target_rows[1L]),
        format_rows(checks$target_rows)
      )
    },
    if (length(flagged) || is_small(result$source_rows[1L], checks$source_rows)) {
      sprintf(
        "The source's effective sample size is %s of %s rows (%s).",
        format_rows(result$source_rows[1L]),
        format_rows(checks$source_rows),
        format_share(result$source_rows[1L] / checks$source_rows)
      )
    }
  )
}

#' One warning for all targets
#' @param results Named list, as [new_transport()] takes.
#' @noRd
warn_about_overlap <- function(results) {
  problems <- Filter(length, lapply(results, overlap_problems))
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
        "The fit was not audited on {length(unaudited)} subgroup{?s}, so the interval{?s} may \\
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
