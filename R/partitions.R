#' Data too large for memory
#'
#' Describes rows that are read one partition at a time, for the `unlabeled_data` of [ipd()] and the
#' `target` of [transport()]. Only sums are kept from each partition, and the result is the one that
#' the whole data frame would give.
#'
#' Partitions run through the future package, so `future::plan()` decides whether they run one at a
#' time, on local workers or on a cluster. Without that package they run one at a time. Workers need
#' rectify installed, and `read` is sent to them with the variables that it uses.
#'
#' [ipd()] reads every partition a few times, so `read` must return the same rows each time, in any
#' order. `vignette("large-data")` has examples for Parquet, CSV and a database, and the rules.
#'
#' As in a data frame, [ipd()] looks for labeled rows that the partitions repeat, and for labels
#' that were copied into a prediction. Either search makes more passes only on a sign of them.
#'
#' @param x A vector or list of keys, such as file names, years or ranges of ids.
#' @param read A function that takes one key and returns a data frame.
#' @return A list of class `rectify_partitions`.
#' @examples
#' d <- simdat(c(300, 200, 3000))
#' unlabeled <- d[d$set_label == "unlabeled", c("f", "X1")]
#' files <- replicate(3, tempfile(fileext = ".csv"))
#' for (k in 1:3) write.csv(unlabeled[seq(k, 3000, by = 3), ], files[k])
#'
#' ipd(Y - f ~ X1, d[d$set_label == "labeled", ], unlabeled_data = partitions(files, read.csv))
#' unlink(files)
#' @export
partitions <- function(x, read) {
  if (missing(x) || missing(read)) {
    abort_rectify(
      "argument",
      "{.fn partitions} needs the keys {.arg x} and a function {.arg read}."
    )
  }
  if (!length(x) || is.data.frame(x) || !(is.atomic(x) || is.list(x))) {
    abort_argument(x, "x", "a vector or list of at least one key")
  }
  if (!is.function(read)) {
    abort_argument(read, "read", "a function")
  }
  parts <- structure(list(keys = x, read = read), class = "rectify_partitions")
  repeated <- anyDuplicated(as.list(x))
  if (repeated) {
    abort_rectify(
      "argument",
      "{.arg x} has {partition_name(parts, repeated)} twice; its rows would count twice."
    )
  }
  parts
}

#' @param x Any object.
#' @noRd
is_partitions <- function(x) {
  inherits(x, "rectify_partitions")
}

#' @export
print.rectify_partitions <- function(x, ...) {
  count <- length(x$keys)
  cat(
    count,
    "partitions, from",
    partition_name(x, 1L),
    "to",
    paste0(partition_name(x, count), "\n")
  )
  invisible(x)
}

#' @param parts Result of [partitions()].
#' @param index Integer.
#' @noRd
partition_name <- function(parts, index) {
  key <- parts$keys[[index]]
  name <- names(parts$keys)[index] %||% ""
  if (!nzchar(name) && is.atomic(key) && length(key) %in% 1:2) {
    name <- toString(key)
  }
  paste("partition", if (nzchar(name)) double_quote(name) else index)
}

#' Summarise every partition, and fold the summaries together in order
#' @param parts Result of [partitions()]. For each partition it may list the `repeats` to leave out,
#'   as [find_repeats()] does, and then the `rows` to keep.
#' @param summarise Function of a plain data frame, with at least one row, and `...`. It is sent to
#'   the workers, so it should be one of this package's own.
#' @param combine Function of the result so far, one partition's summary (`NULL` when it is empty)
#'   and that partition's index.
#' @param initial The result before any partition.
#' @param ... Passed to `summarise`.
#' @noRd
fold_partitions <- function(parts, summarise, combine, initial, ...) {
  count <- length(parts$keys)
  tasks <- partition_tasks(parts, summarise, list(...))
  batches <- split(seq_len(count), (seq_len(count) - 1L) %/% tasks$batch_size)
  pending <- vector("list", length(batches))
  started <- 0L
  result <- initial
  progress <- cli::cli_progress_bar("Reading partitions", total = count)
  for (k in seq_along(batches)) {
    while (started < min(length(batches), k + tasks$ahead)) {
      started <- started + 1L
      pending[[started]] <- blame_partitions(
        tasks$start(batches[[started]]),
        parts,
        batches[[started]]
      )
    }
    summaries <- blame_partitions(tasks$finish(pending[[k]]), parts, batches[[k]])
    pending[k] <- list(NULL)
    for (j in seq_along(summaries)) {
      index <- batches[[k]][j]
      if (inherits(summaries[[j]], "error")) {
        blame_partitions(stop(summaries[[j]]), parts, index)
      }
      result <- combine(result, summaries[[j]], index)
    }
    cli::cli_progress_update(length(summaries), id = progress)
  }
  result
}

#' The `combine` of [fold_partitions()] that lists the summaries
#' @param summaries List.
#' @param summary Anything.
#' @inheritParams partition_name
#' @noRd
append_summary <- function(summaries, summary, index) {
  replace(summaries, index, list(summary))
}

#' @param expr Expression that reads or summarises some partitions.
#' @inheritParams partition_name
#' @param indices Integer vector; which ones.
#' @noRd
blame_partitions <- function(expr, parts, indices) {
  tryCatch(expr, error = function(error) {
    names <- vapply(indices, partition_name, "", parts = parts)
    abort_rectify("partition", "Can't use {names}.", parent = error)
  })
}

#' How to `start` and `finish` a batch of partitions, the `batch_size`, and how many batches to
#' start `ahead` of the one awaited
#' @inheritParams fold_partitions
#' @param arguments List.
#' @noRd
partition_tasks <- function(parts, summarise, arguments) {
  job <- function(indices) {
    list(
      keys = lapply(indices, function(k) parts$keys[[k]]),
      repeats = parts[["repeats"]][indices],
      rows = parts[["rows"]][indices],
      summarise = summarise,
      arguments = arguments
    )
  }
  workers <- min(worker_count(), length(parts$keys))
  if (workers == 0L) {
    return(list(
      start = job,
      finish = function(job) summarise_batch(job, parts$read),
      batch_size = 1L,
      ahead = 0L
    ))
  }
  start_on_worker <- worker_starter(parts$read)
  start <- function(indices) start_on_worker(summarise_batch, job(indices), parts$read)
  # Starting a future takes as long as reading a small partition, so each worker gets only a few.
  batch_size <- ceiling(length(parts$keys) / (2 * workers))
  list(start = start, finish = future::value, batch_size = batch_size, ahead = workers - 1L)
}

#' @param job List of `keys`, any `repeats` and `rows`, the function `summarise` and its further
#'   `arguments`.
#' @param read Function.
#' @return A list with each key's summary, which ends early with the error if one fails.
#' @noRd
summarise_batch <- function(job, read) {
  summarise_key <- function(k) {
    data <- as_plain_frame(read(job$keys[[k]]), "read(key)")
    if (length(job$repeats[[k]][[1L]])) {
      data <- take_rows(data, rows_without(data, job$repeats[[k]]))
    }
    if (length(job$rows)) {
      data <- take_rows(data, job$rows[[k]])
    }
    if (nrow(data) > 0L) {
      do.call(job$summarise, c(list(quote(data)), lapply(job$arguments, enquote)))
    }
  }
  summaries <- list()
  for (k in seq_along(job$keys)) {
    summaries[k] <- list(tryCatch(summarise_key(k), error = portable_error))
    if (inherits(summaries[[k]], "error")) break
  }
  summaries
}

#' An error without the calls and frames that would carry a partition's rows along
#' @param error Condition.
#' @noRd
portable_error <- function(error) {
  errorCondition(
    conditionMessage(error),
    class = setdiff(class(error), c("rlang_error", "error", "condition"))
  )
}
