# Fails on anything that R CMD check reports, apart from the notes that every new submission gets
# and those caused by having no network.
# Usage: Rscript .ci/check-log.R path/to/00check.log

details <- tools::check_packages_in_dir_details(logs = commandArgs(trailingOnly = TRUE))
details <- details[details$Status %in% c("NOTE", "WARNING", "ERROR", "FAILURE"), ]
expected <- "^(Maintainer: .*|New submission|unable to verify current time|)$"
is_expected <- vapply(strsplit(details$Output, "\n"), function(x) all(grepl(expected, x)), NA)
problems <- details[details$Status != "NOTE" | !is_expected, ]
if (nrow(problems)) {
  print(problems)
}
quit(status = as.integer(nrow(problems) > 0L))
