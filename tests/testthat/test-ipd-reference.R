read_fixture <- function(name) read.csv(test_path("fixtures", paste0("ipd-", name, ".xz")))

test_that("the published methods give the answers of a plain-R implementation", {
  expected <- read_fixture("expected.csv")
  inputs <- lapply(setNames(nm = unique(expected$input)), read_fixture)
  key <- do.call(paste, expected[c("input", "method", "model", "lambda", "q", "weighted")])
  for (case in split(expected, key)) {
    first <- case[1, ]
    options <- Filter(Negate(is.na), as.list(first[c("method", "model", "lambda", "q")]))
    if (first$weighted) {
      options$weights <- ~w
    }
    formula <- if (first$model %in% c("mean", "quantile")) y - f ~ 1 else y - f ~ x1 + x2 + g
    arguments <- list(formula, inputs[[first$input]], label = "set", small_sample = FALSE)
    fit <- do.call(ipd, c(arguments, options))
    # Rows that depend on a pilot estimate or a tie rule are only close.
    limits <- if (first$match == "exact") c(1e-5, 0.005) else c(0.15, 0.05)
    width <- case$upper - case$lower
    name <- paste(first[1:6], collapse = " ")
    if (nrow(case) > 1) {
      expect_named(coef(fit), case$term)
    }
    expect_lt(max(abs(coef(fit) - case$estimate) / (width / 3.92)), limits[1], label = name)
    expect_lt(max(abs((fit$ci[, 2] - fit$ci[, 1]) / width - 1)), limits[2], label = name)
  }
})

test_that("the verbal autopsy study's slopes come back, and no unclassified row is lost", {
  skip_without_study_data()
  mexico <- subset(study_data("verbal_autopsy"), site == "mexico")
  slopes <- coef(ipd(cause - gpt4 ~ 0 + age, mexico, method = "classical"))
  expect_lt(max(abs(slopes - c(0.01251579, 0.00399583, -0.02938669, 0.04290408))), 1e-7)
  set.seed(1)
  mexico$cause[sample(1306, 1045)] <- NA
  for (method in c("adaptive", "ppi_plusplus")) {
    fit <- ipd(cause - gpt4 ~ age, mexico, method = method)
    expect_equal(c(fit$n, fit$N), c(261, 1045))
    expect_equal(fit$abstentions, "unclassified")
  }
})
