# Installs the package and whatever it lacks, then runs the tests. Tests that need another suggested
# package, or the files in RECTIFY_DATA_DIR, are skipped without them.
# Usage, from the package root: Rscript tools/test.R [pattern of test file names]

source("tools/setup.R")
install_rectify(suggested = "testthat")

Sys.setenv(NOT_CRAN = "true")
pattern <- commandArgs(trailingOnly = TRUE)
results <- as.data.frame(testthat::test_dir(
  "tests/testthat",
  filter = if (length(pattern)) pattern[1L],
  reporter = "check",
  package = "rectify",
  load_package = "installed",
  stop_on_failure = FALSE
))

failed <- results$failed > 0L | results$error
skipped <- results$skipped & !failed
passed <- !failed & !skipped
cat(sprintf("%d passed, %d failed, %d skipped\n", sum(passed), sum(failed), sum(skipped)))
quit(status = as.integer(any(failed)))
