# Lints all R code that is written by hand, and fails on any finding.

folders <- c("R", "tests", "tools", "bench", ".ci")
files <- list.files(folders, "[.]R$", recursive = TRUE, full.names = TRUE)
findings <- Filter(length, lapply(files, lintr::lint))
for (found in findings) {
  print(found)
}
quit(status = as.integer(length(findings) > 0L))
