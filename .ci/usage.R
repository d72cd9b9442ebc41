# Fails on undefined names, unused variables and partly matched arguments in the installed package.

findings <- utils::capture.output(codetools::checkUsageEnv(
  asNamespace("rectify"),
  suppressPartialMatchArgs = FALSE
))
# Variables that only a cli template reads look unused.
code <- paste(unlist(lapply(Sys.glob("R/*.R"), readLines)), collapse = "\n")
unused <- sub(".*local variable .([[:alnum:]_.]+). assigned but may not be used.*", "\\1", findings)
in_template <- vapply(
  seq_along(findings),
  function(i) {
    unused[i] != findings[i] &&
      grepl(paste0("[{][^{}\"\n]*\\b", unused[i], "\\b[^{}\"\n]*[}]"), code)
  },
  NA
)
writeLines(findings[!in_template])
quit(status = as.integer(!all(in_template)))
