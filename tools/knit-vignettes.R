# Knits the vignettes that need data files or minutes, with the installed package. Each
# vignettes/NAME.Rmd.orig gives vignettes/NAME.Rmd, its figures in vignettes/figures/, and the
# runnable script inst/reproduce/NAME.R.
# Usage, from the package root: Rscript tools/knit-vignettes.R [NAME ...]

knit_vignette <- function(name) {
  source <- paste0(name, ".Rmd.orig")
  if (!file.exists(source)) {
    stop("There is no vignettes/", source, call. = FALSE)
  }
  unlink(Sys.glob(file.path("figures", paste0(name, "--*"))))
  knitr::opts_chunk$restore()
  knitr::opts_chunk$set(
    error = FALSE,
    collapse = TRUE,
    comment = "#>",
    fig.cap = "",
    dpi = 96,
    fig.path = file.path("figures", paste0(name, "--"))
  )
  knitr::knit(source, paste0(name, ".Rmd"), envir = new.env(parent = globalenv()), quiet = TRUE)

  script <- file.path("..", "inst", "reproduce", paste0(name, ".R"))
  knitr::purl(source, script, documentation = 0L, quiet = TRUE)
  code <- trimws(paste(readLines(script), collapse = "\n"))
  header <- sprintf("# The code of vignette(\"%s\"), written by tools/knit-vignettes.R.\n", name)
  writeLines(c(header, gsub("\n{3,}", "\n\n", code)), script)
  message("Knitted ", name)
}

dir.create("inst/reproduce", showWarnings = FALSE, recursive = TRUE)
setwd("vignettes")
chosen <- commandArgs(trailingOnly = TRUE)
if (!length(chosen)) {
  chosen <- sub("[.]Rmd[.]orig$", "", Sys.glob("*.Rmd.orig"))
}
for (name in chosen) {
  knit_vignette(name)
}
