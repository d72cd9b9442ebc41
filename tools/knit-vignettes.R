# Knits the vignettes that need data files or minutes, with the installed package. Each
# vignettes/NAME.Rmd.orig gives vignettes/NAME.Rmd, its figures in vignettes/figures/, and the
# runnable script inst/reproduce/NAME.R. Needs pngquant.
# Usage, from the package root: Rscript tools/knit-vignettes.R [NAME ...]

# With a palette of 256 colours a figure looks the same, at under half the size.
shrink_figure <- function(file) {
  options <- c("--force", "--nofs", "--strip", "--speed=1", "--output", shQuote(file))
  stopifnot(system2("pngquant", c(options, shQuote(file))) == 0L)
}

knit_vignette <- function(name) {
  source <- paste0(name, ".Rmd.orig")
  if (!file.exists(source)) {
    stop("There is no vignettes/", source, call. = FALSE)
  }
  figures <- file.path("figures", paste0(name, "--*"))
  unlink(Sys.glob(figures))
  options(width = 80L, cli.progress_show_after = Inf)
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
  lapply(Sys.glob(figures), shrink_figure)

  script <- file.path("..", "inst", "reproduce", paste0(name, ".R"))
  knitr::purl(source, script, documentation = 0L, quiet = TRUE)
  code <- trimws(paste(readLines(script), collapse = "\n"))
  header <- sprintf("# The code of vignette(\"%s\"), written by tools/knit-vignettes.R.\n", name)
  writeLines(c(header, gsub("\n{3,}", "\n\n", code)), script)
  message("Knitted ", name)
}

if (!nzchar(Sys.which("pngquant"))) {
  stop("Install pngquant, which makes the figures smaller.", call. = FALSE)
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
