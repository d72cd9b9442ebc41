# Each format's make.R, under fixtures/, saved fits with some calls on them and their results.

# What a later version must still give for a call on a fit in format 1.
lasting_result <- function(saved, use, name) {
  then <- saved$results[[use]]
  if (use == "plot" && inherits(saved$fit, "rectify_ipd")) {
    # The labels' own intervals, which are drawn beside the fit's, are made afresh.
    then <- matching_part(c(saved$fit$coefficients, saved$fit$ci), then)
  }
  if (use == "power") {
    # The effect, and so the power, is today's estimate. Today's interval for a spline's
    # intercept allows for leverage, and is wider than it was.
    changed <- c("effect", "power", if (name == "splines") c("width", "se"))
    then <- then[setdiff(names(then), changed)]
  }
  then
}

for (file in Sys.glob(test_path("fixtures", "format-*", "*.rds"))) {
  version <- basename(dirname(file))
  fixtures <- readRDS(file)
  for (name in names(fixtures)) {
    test_that(paste(version, "does what it did:", basename(file), name), {
      saved <- fixtures[[name]]
      for (package in c("ggplot2", saved$needs)) {
        skip_if_not_installed(package)
      }
      for (use in names(saved$uses)) {
        then <- if (version == "format-1") {
          lasting_result(saved, use, name)
        } else {
          saved$results[[use]]
        }
        now <- try_saved(saved$uses[[use]], saved)
        # A plan fits its pilot again, by today's estimator.
        tolerance <- if (use == "power") 0.05 else 1e-8
        expect_equal(matching_part(now, then), then, tolerance = tolerance, label = use)
      }
    })
  }
}
