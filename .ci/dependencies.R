# Lists the packages in DESCRIPTION that are not installed, or installs them from CRAN.
# Usage: Rscript .ci/dependencies.R list|install

source("tools/setup.R")
versions <- required_versions(c("Imports", "Suggests"))

# The tests use these packages so little that optimising them would cost more time than it saves.
install_quickly <- function(versions) {
  makevars <- tempfile()
  flags <- c("CFLAGS", paste0("CXX", c("", 11, 14, 17, 20), "FLAGS"))
  writeLines(paste(flags, "= -O0"), makevars)
  Sys.setenv(R_MAKEVARS_USER = makevars)
  install_missing(versions, INSTALL_opts = c("--no-docs", "--no-byte-compile", "--no-test-load"))
}

switch(
  commandArgs(trailingOnly = TRUE),
  list = writeLines(missing_packages(versions)),
  install = install_quickly(versions)
)
