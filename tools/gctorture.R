# Runs every entry point into C with a garbage collection at each allocation, and fails unless the
# answers are unchanged. Uses the installed package's compiled code.
# Usage, from the package root: Rscript tools/gctorture.R

library(rectify)
options(rectify.threads = 1L)

# A second copy of the R code, in which .Call() can be replaced. Torturing R code would take hours.
# The byte compiler would bypass the replacement.
invisible(compiler::enableJIT(0L))
code <- new.env(parent = asNamespace("rectify"))
for (file in Sys.glob(c("R/*.R", "tests/testthat/helper-*.R"))) {
  sys.source(file, code)
}

with_torture <- function(on, value) {
  before <- gctorture(on)
  on.exit(gctorture(before))
  value
}

spare_callbacks <- function(x) {
  if (is.function(x)) {
    return(function(...) with_torture(FALSE, x(...)))
  }
  if (is.list(x) && !is.object(x)) {
    x[] <- lapply(x, spare_callbacks)
  }
  x
}

reached <- new.env()
noted_call <- function(routine, ...) {
  reached[[routine$name]] <- TRUE
  .Call(routine, ...)
}

tortured_call <- function(routine, ...) {
  call <- as.call(c(.Call, list(routine), spare_callbacks(list(...))))
  with_torture(TRUE, eval(call))
}

inputs <- code$valid_inputs(code)
answer <- function(call, native) {
  assign(".Call", native, code)
  set.seed(1)
  suppressWarnings(eval(call, inputs))
}

calls <- c(code$working_calls, quote(augment(pilot)), quote(predict(pilot, d, se.fit = TRUE)))
calls <- c(
  calls,
  quote(tidy(ipd_metrics(event - chance ~ 1, d, "classical", labeled))),
  quote(ipd(y - f ~ x, transform(d, y = ifelse(labeled, y, NA)))),
  quote(ipd(y - f ~ x | g + cluster, d, label = labeled, cluster = ~ cluster + g)),
  quote(tidy(ipd(y - f ~ 1, d, label = labeled, by = ~g, shrink = TRUE))),
  quote(vcov(transport(calibrated, d, by = ~g))),
  quote(transport(grade - grade_hat ~ 1, d, d, "label_shift", by = ~g, cluster = ~cluster)),
  quote(transport(x ~ g, d, xtabs(~g, d), q = c(0.3, 0.5))),
  quote(transport(y ~ x, d, survey::svydesign(~cluster, data = d), "ipsw", propensity = "tree"))
)
expected <- lapply(calls, answer, noted_call)
routines <- names(getDLLRegisteredRoutines("rectify")$.Call)
missed <- setdiff(routines, names(reached))
if (length(missed)) {
  stop("Never called: ", toString(missed))
}

for (k in seq_along(calls)) {
  message(deparse1(calls[[k]]))
  stopifnot(all.equal(answer(calls[[k]], tortured_call), expected[[k]], tolerance = 0))
}
message("All ", length(routines), " entry points gave the same answers.")
