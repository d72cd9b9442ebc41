# The most memory that mcboost() adds to the process while it fits two million rows of 20 features,
# beside the size of its input. It reads Linux's own count of resident memory.
# Usage, from the package root: Rscript bench/mcboost-memory.R

library(rectify)
source("bench/mcboost-designs.R")

megabytes <- function(field) {
  as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
}

if (!length(commandArgs(trailingOnly = TRUE))) {
  # The fit runs in a fresh process, whose heap has not been stretched by making the data.
  set.seed(1)
  rows <- calibration_designs$interacting(2e6)
  rows[] <- lapply(rows, as.double)
  file <- tempfile()
  saveRDS(rows[names(rows) != "truth"], file, compress = FALSE)
  system2(file.path(R.home("bin"), "Rscript"), c("bench/mcboost-memory.R", file))
} else {
  rows <- readRDS(commandArgs(trailingOnly = TRUE))
  invisible(gc())
  before <- megabytes("VmRSS")
  fit <- suppressMessages(mcboost(calibration_formula, rows))
  input <- as.numeric(object.size(rows)) / 2^20
  added <- megabytes("VmHWM") - before
  print(round(c(input_mb = input, added_mb = added, total_over_input = 1 + added / input), 2))
}
