inputs <- valid_inputs()
results <- lapply(working_calls, function(call) suppressWarnings(eval(call, inputs)))
results <- Filter(function(result) length(result_methods(result)) > 0L, results)

# A call to one of a result's methods, with the rows that it needs.
method_call <- function(result) {
  generics <- result_methods(result)
  if (!rlang::is_installed("ggplot2")) {
    generics <- setdiff(generics, "plot")
  }
  generic <- sample(generics, 1L)
  needs_rows <- generic %in%
    c("predict", "transport") ||
    generic == "augment" && !inherits(result, "rectify_ipd")
  as.call(c(as.name(generic), quote(result), if (needs_rows) quote(d)))
}

# Gives one of the function's arguments an odd value, or awkward rows in place of `d`.
spoil_call <- function(call, definition) {
  call <- match.call(definition, call)
  takes_rows <- which(vapply(as.list(call), identical, NA, quote(d)))
  if (length(takes_rows) && runif(1) < 0.3) {
    inputs$awkward <- damage_rows(inputs$d)
    call[[takes_rows[sample.int(length(takes_rows), 1L)]]] <- quote(awkward)
  } else {
    argument <- sample(setdiff(names(formals(definition)), "..."), 1L)
    call[argument] <- sample(odd_values(), 1L)
  }
  call
}

expect_no_faults <- function(rounds, attempt) {
  faults <- unlist(lapply(seq_len(fuzz_rounds(rounds)), function(seed) {
    set.seed(seed)
    sprintf("%s (seed %d)", attempt(), seed)
  }))
  expect(length(faults) == 0L, paste(faults, collapse = "\n"))
}

test_that("the valid calls name every exported function", {
  called <- vapply(valid_calls, function(call) as.character(call[[1L]]), "")
  expect_setequal(c(called, "tidy", "glance", "augment"), getNamespaceExports("rectify"))
})

test_that("an odd argument to any function gives a sound result or a classed error", {
  expect_no_faults(100L, function() {
    call <- sample(valid_calls, 1L)[[1L]]
    definition <- get(as.character(call[[1L]]))
    if (call[[1L]] == quote(transport)) {
      definition <- utils::getS3method("transport", class(eval(call[[2L]], inputs))[1L])
    }
    fault_of(spoil_call(call, definition), inputs)
  })
})

test_that("an odd argument to any method gives a sound result or a classed error", {
  expect_no_faults(100L, function() {
    inputs$result <- sample(results, 1L)[[1L]]
    call <- method_call(inputs$result)
    definition <- get(paste0(call[[1L]], ".", class(inputs$result)[1L]), asNamespace("rectify"))
    spoiled <- spoil_call(call, definition)
    names(spoiled)[2L] <- ""
    # Another first argument would call another package's method.
    spoiled[[2L]] <- quote(result)
    sprintf("%s: %s", class(inputs$result)[1L], fault_of(spoiled, inputs))
  })
})

test_that("any method of a damaged fit gives a sound result or a classed error", {
  fits <- Filter(function(result) "format_version" %in% names(result), results)
  expect_no_faults(100L, function() {
    fit <- sample(fits, 1L)[[1L]]
    field <- sample(names(fit), 1L)
    inputs$result <- fit
    inputs$result[field] <- list(damage_at_random(fit[[field]]))
    sprintf("%s$%s: %s", class(fit)[1L], field, fault_of(method_call(fit), inputs))
  })
})
