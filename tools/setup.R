# Shared by the scripts here: a library that can be written to, and what the package needs in it.

# Puts a writable library first on the path, for this process and those that it starts.
use_writable_library <- function() {
  if (file.access(.libPaths()[1L], 2L) != 0L) {
    personal <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1L]][1L]
    dir.create(personal, showWarnings = FALSE, recursive = TRUE)
    if (file.access(personal, 2L) != 0L) {
      personal <- tempfile("library")
      dir.create(personal)
    }
    .libPaths(c(personal, .libPaths()))
  }
  Sys.setenv(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))
}

# The least version of each package in these fields of DESCRIPTION, named by package.
required_versions <- function(fields) {
  entries <- trimws(unlist(strsplit(read.dcf("DESCRIPTION", fields), ",")))
  versions <- ifelse(grepl(">=", entries), gsub(".*>=\\s*|[)]", "", entries), "0.0")
  setNames(versions, sub("\\s*[(].*", "", entries))
}

missing_packages <- function(versions) {
  is_ready <- function(package) {
    nzchar(system.file(package = package)) && packageVersion(package) >= versions[[package]]
  }
  Filter(Negate(is_ready), names(versions))
}

install_missing <- function(versions, ...) {
  needed <- missing_packages(versions)
  if (!length(needed)) {
    return(invisible())
  }
  repos <- getOption("repos", "@CRAN@")
  repos[repos == "@CRAN@"] <- getCRANmirrors(local.only = TRUE)$URL[1L]
  message("Installing ", toString(needed), " into ", .libPaths()[1L])
  # testthat needs fs, which otherwise asks for a system library that few machines have.
  Sys.setenv(USE_BUNDLED_LIBUV = "1")
  install.packages(needed, repos = repos, Ncpus = 2L, ...)
  failed <- missing_packages(versions)
  if (length(failed)) stop("Could not install ", toString(failed), call. = FALSE)
}

# Installs rectify, with the packages that it imports and those named in `suggested`.
install_rectify <- function(suggested = character()) {
  use_writable_library()
  install_missing(c(required_versions("Imports"), required_versions("Suggests")[suggested]))
  message("Installing rectify into ", .libPaths()[1L])
  log <- tempfile()
  arguments <- c("CMD", "INSTALL", "-l", shQuote(.libPaths()[1L]), ".")
  if (system2(file.path(R.home("bin"), "R"), arguments, stdout = log, stderr = log) != 0L) {
    writeLines(readLines(log))
    stop("Could not install rectify", call. = FALSE)
  }
}
