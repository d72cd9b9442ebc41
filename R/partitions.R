#' Data too large for memory
#'
#' Describes rows that are read one part at a time, for the `unlabeled_data` of [ipd()] and the
#' `target` of [transport()]. Only sums leave a part, so the result is the one that the whole data
#' frame would give.
#'
#' Parts run through the future package, so `future::plan()` decides whether they run one at a time,
#' on local workers or on a cluster. Without that package they run one at a time. Workers need
#' rectify installed, and `read` is sent to them with the variables that it uses.
#'
#' [ipd()] reads every part a few times; `vignette("large-data")` says how many. So `read` must
#' return the same rows each time, in any order: if it draws random numbers, set the seed from the
#' key. A failed read, a lost worker, a missing or retyped column, or rows that changed between two
#' passes give an error that names the part. An empty part is fine. Terms such as `x - mean(x)`,
#' whose value in one row depends on others, are refused.
#'
#' @param x A vector or list of keys, such as file names, years or ranges of ids.
#' @param read A function that takes one key and returns a data frame.
#' @return A list of class `rectify_partitions`.
#' @examples
#' set.seed(1)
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
    " partitions, from ",
    partition_name(x, 1L),
    " to ",
    partition_name(x, count),
    "\n",
    sep = ""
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
  paste("partition", if (nzchar(name)) encodeString(name, quote = "\"") else index)
}

#' Summarise every partition, and fold the summaries together in order
#' @inheritParams partition_name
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
  pending <- vector("list", count)
  started <- 0L
  result <- initial
  progress <- cli::cli_progress_bar("Reading partitions", total = count)
  for (index in seq_len(count)) {
    while (started < min(count, index + tasks$ahead)) {
      started <- started + 1L
      pending[[started]] <- blame_partition(tasks$start(started), parts, started)
    }
    summary <- blame_partition(tasks$finish(pending[[index]]), parts, index)
    pending[index] <- list(NULL)
    result <- combine(result, summary, index)
    cli::cli_progress_update(id = progress)
  }
  result
}

#' @param expr Expression that reads or summarises a partition.
#' @inheritParams partition_name
#' @noRd
blame_partition <- function(expr, parts, index) {
  tryCatch(expr, error = function(error) {
    abort_rectify("partition", "Can't use {partition_name(parts, index)}.", parent = error)
  })
}

#' How to `start` and `finish` a partition, and how many to start `ahead` of the one awaited
#' @inheritParams fold_partitions
#' @param arguments List.
#' @noRd
partition_tasks <- function(parts, summarise, arguments) {
  if (!requireNamespace("future", quietly = TRUE) || inherits(future::plan(), "sequential")) {
    run <- function(index) {
      summarise_partition(parts$keys[[index]], parts$read, summarise, arguments)
    }
    return(list(start = identity, finish = run, ahead = 0L))
  }
  found <- future::getGlobalsAndPackages(
    quote(.read),
    envir = rlang::env(baseenv(), .read = parts$read)
  )
  task <- list(.run = summarise_on_worker, .summarise = summarise, .arguments = arguments)
  start <- function(index) {
    future::future(
      quote(.run(.key, .read, .summarise, .arguments)),
      substitute = FALSE,
      envir = baseenv(),
      packages = found$packages,
      seed = NULL,
      globals = c(as.list(found$globals), task, list(.key = parts$keys[[index]]))
    )
  }
  workers <- min(future::nbrOfWorkers(), length(parts$keys))
  list(start = start, finish = future::value, ahead = workers - 1L)
}

#' @param key One key.
#' @param read Function.
#' @inheritParams partition_tasks
#' @noRd
summarise_partition <- function(key, read, summarise, arguments) {
  data <- as_plain_frame(read(key), "read(key)")
  if (nrow(data) > 0L) do.call(summarise, c(list(quote(data)), lapply(arguments, enquote)))
}

#' Workers already fill the cores, so each takes one thread
#' @inheritParams summarise_partition
#' @noRd
summarise_on_worker <- function(key, read, summarise, arguments) {
  rlang::local_options(rectify.threads = 1L)
  summarise_partition(key, read, summarise, arguments)
}
