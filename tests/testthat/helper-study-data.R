# Skips unless every file is on disk, so that no test starts a download.
skip_without_study_data <- function() {
  manifest <- read.csv(system.file("extdata", "manifest.csv", package = "rectify"))
  paths <- file.path(Sys.getenv("RECTIFY_DATA_DIR"), manifest$path)
  skip_if_not(all(file.exists(paths)), "RECTIFY_DATA_DIR does not hold the study data")
}
