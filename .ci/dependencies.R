# Lists the packages in DESCRIPTION that are not installed, or installs them from CRAN.
# Usage: Rscript .ci/dependencies.R list|install

source("tools/setup.R")
versions <- required_versions(c("Imports", "Suggests"))
switch(commandArgs(trailingOnly = TRUE),
  list = writeLines(missing_packages(versions)),
  install = install_missing(versions)
)
