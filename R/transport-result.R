#' Assemble the result of transport(), and warn about what is fragile in it
#' @param results A list, named by target. Each has, with an entry or row for each subgroup:
#'   `variable`, `level`; the matrices `estimate`, `source_variance` and `target_variance`, with a
#'   column for each output; the effective `source_rows` and `target_rows`; `source_df` and
#'   `target_df`; and perhaps `unaudited` or `lacking`. Each also has `diagnostics`.
#' @param about A list of `method`, `quantity`, `is_proportion` and perhaps `classes`.
#' @param alpha Number.
#' @noRd
new_transport <- function(results, about, alpha) {
  columns <- stack_fields(Map(result_columns, results, names(results), list(about), alpha))
  is_detail <- names(columns) %in% c("source_ess", "target_ess", "source_share")
  key <- intersect(c("target", "variable", "level", "class"), names(columns))
  warn_about_overlap(results)
  warn_about_subgroups(results)
  structure(
    new_frame(columns[!is_detail]),
    class = c("rectify_transport", "data.frame"),
    details = list(
      method = about$method,
      quantity = about$quantity,
      alpha = alpha,
      precision = new_frame(c(columns[key], columns[is_detail])),
      diagnostics = lapply(results, `[[`, "diagnostics")
    )
  )
}

#' @param result One entry of `results`.
#' @param name String; the target's name.
#' @inheritParams new_transport
#' @noRd
result_columns <- function(result, name, about, alpha) {
  outputs <- ncol(result$estimate)
  each <- function(x) rep(unname(x), each = outputs)
  flat <- function(x) as.vector(t(x))
  estimate <- flat(result$estimate)
  source <- flat(result$source_variance)
  variance <- source + flat(result$target_variance)
  share <- ifelse(variance > 0, source / variance, 1)

  # Satterthwaite's rule
  df <- 1 / (share^2 / each(result$source_df) + (1 - share)^2 / each(result$target_df))
  critical <- stats::qt(1 - alpha / 2, df)
  error <- sqrt(variance)
  if (about$is_proportion) {
    estimate <- pmin(pmax(estimate, 0), 1)
    # Where nothing varies, the error is that of one case in the source.
    spread <- ifelse(error > 1e-10, error, 1 / (each(result$source_rows) + 1))
    ends <- matrix(wilson_ends(estimate, spread, critical), ncol = 2L)
    limits <- list(conf.low = ends[, 1L], conf.high = ends[, 2L])
  } else {
    limits <- list(conf.low = estimate - critical * error, conf.high = estimate + critical * error)
  }
  c(
    list(target = rep(name, length(estimate))),
    lapply(result[c("variable", "level")], each),
    if (outputs > 1L) list(class = rep_len(about$classes, length(estimate))),
    list(estimate = estimate, std.error = error),
    limits,
    list(
      source_ess = each(result$source_rows),
      target_ess = each(result$target_rows),
      source_share = share
    )
  )
}
