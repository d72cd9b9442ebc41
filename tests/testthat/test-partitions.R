rows <- ipd_rows(200, 1500)
labeled <- rows[rows$labeled, ]
unlabeled <- rows[!rows$labeled, setdiff(names(rows), c("y", "event", "count", "grade"))]
pieces <- split(unlabeled, unlabeled$stratum)
from_list <- function(frames) partitions(seq_along(frames), function(k) frames[[k]])
fit_on <- function(other, formula = y - f ~ x + g, ...) {
  ipd(formula, labeled, unlabeled_data = other, ...)
}

test_that("partitions give the in-memory result, whatever the split", {
  by_level <- c(split(unlabeled, unlabeled$g), list(unlabeled[0, ], data.frame()))
  uneven <- split(unlabeled, findInterval(seq_len(1500), c(2, 3, 1400)))
  for (model in names(models)) {
    for (method in c("adaptive", "ppi_plusplus", "pspa", "naive")) {
      fit <- function(other) fit_on(other, ipd_formulas[[model]], model = model, method = method)
      whole <- fit(unlabeled)
      parts <- fit(from_list(if (method == "adaptive") by_level else uneven))
      expect_same_fit(parts, whole)
      expect_equal(parts[c("ci", "N")], whole[c("ci", "N")], tolerance = 1e-8)
    }
  }
})

test_that("designs, bases and predicted covariates carry over partitions", {
  skip_if_not_installed("splines")
  knot <- 0.2
  formula <- y - f ~ splines::ns(x, 3) + poly(z, 2) + I(x > knot) + factor(stratum)
  uneven <- from_list(split(unlabeled, unlabeled$z > 2.5))
  options <- list(
    list(weights = "w", cluster = "cluster", strata = "stratum"),
    list(strata = "g"),
    list(label_prob = "p", predicted = c(x = "x_hat"))
  )
  for (option in options) {
    fit <- function(other) do.call(fit_on, c(list(other, formula), option))
    expect_same_fit(fit(uneven), fit(unlabeled))
  }
})

test_that("the passes are as few as the manual says", {
  passes <- function(model, ...) {
    count <- 0
    read <- function(key) {
      count <<- count + 1
      unlabeled
    }
    fit_on(partitions(1, read), ipd_formulas[[model]], model = model, ...)
    count
  }
  expect_equal(c(passes("mean"), passes("ols"), passes("ols", cluster = cluster)), c(3, 3, 4))
  expect_equal(passes("mean", method = "ppi_plusplus"), 1)
  expect_equal(passes("ols", method = "ppi_plusplus"), 2)
  expect_equal(passes("logistic", method = "pspa"), 1)
  expect_lte(passes("logistic"), 7)
  expect_lte(passes("quantile"), 10)
})

test_that("a partition that fails is named, and there is no partial answer", {
  names(pieces) <- paste0(2020:2023, ".csv")
  damaged <- function(change) {
    partitions(names(pieces), function(key) {
      if (key == "2022.csv") change(pieces[[key]]) else pieces[[key]]
    })
  }
  changes <- list(
    function(d) stop("disk on fire"),
    function(d) NULL,
    function(d) d[names(d) != "x"],
    function(d) transform(d, x = format(x, decimal.mark = ",")),
    function(d) transform(d, g = "new"),
    function(d) transform(d, f = replace(f, 3, NA)),
    function(d) transform(d, x = x + runif(1) * 1e-9),
    function(d) transform(d, f = sample(f))
  )
  for (change in changes) {
    expect_refused(fit_on(damaged(change)), "partition", "2022.csv")
  }
  expect_same_fit(fit_on(damaged(function(d) d[sample(nrow(d)), ])), fit_on(unlabeled))
  expect_message(fit_on(damaged(changes[[6]]), na_action = "na.omit"), "1 unlabeled")
  expect_snapshot(error = TRUE, {
    fit_on(damaged(changes[[3]]))
    fit_on(damaged(changes[[7]]))
    fit_on(from_list(pieces), y - f ~ cut(x, 3))
    fit_on(from_list(pieces), method = "postpi_boot")
    fit_on(from_list(list(unlabeled[0, ])))
    partitions(c("a", "b", "a"), read.csv)
  })
})

test_that("Parquet, CSV and SQLite parts give the same answer", {
  for (package in c("nanoparquet", "data.table", "DBI", "RSQLite")) {
    skip_if_not_installed(package)
  }
  whole <- fit_on(unlabeled)
  files <- tempfile(names(pieces))
  on.exit(unlink(files))
  Map(nanoparquet::write_parquet, pieces, files)
  expect_same_fit(fit_on(partitions(files, nanoparquet::read_parquet)), whole)
  Map(data.table::fwrite, pieces, files)
  expect_same_fit(fit_on(partitions(files, data.table::fread)), whole)
  database <- DBI::dbConnect(RSQLite::SQLite(), ":memory:")
  on.exit(DBI::dbDisconnect(database), add = TRUE)
  DBI::dbWriteTable(database, "rows", unlabeled)
  query <- function(key) {
    DBI::dbGetQuery(database, "SELECT * FROM rows WHERE stratum = ?", list(key))
  }
  expect_same_fit(fit_on(partitions(0:4, query)), whole)
})

test_that("two workers give the same answer, and a lost one is named", {
  skip_on_cran()
  skip_if_not_installed("future")
  skip_if(isNamespaceLoaded("pkgload") && pkgload::is_dev_package("rectify"))
  previous <- future::plan(future::cluster, workers = c("localhost", "localhost"))
  on.exit(future::plan(previous))
  # A script's reader uses global variables, which have to travel with it.
  rlang::local_bindings(rectify_test_pieces = pieces, .env = globalenv())
  read <- rlang::new_function(list(k = NULL), quote(rectify_test_pieces[[k]]), globalenv())
  rlang::local_bindings(rectify_test_two = 2, .env = globalenv())
  halve <- rlang::new_function(list(x = NULL), quote(x / rectify_test_two), globalenv())
  formula <- y - f ~ halve(x) + poly(z, 2)
  expect_same_fit(fit_on(partitions(1:4, read), formula), fit_on(unlabeled, formula))
  die <- rlang::new_function(
    list(k = NULL),
    quote(if (k == 2) quit("no") else data.frame()),
    globalenv()
  )
  expect_refused(suppressWarnings(fit_on(partitions(1:2, die))), "partition", '"2"')
})

test_that("a call sees the labeled rows' levels in every partition", {
  by_level <- from_list(split(unlabeled, unlabeled$g))
  formula <- y - f ~ relevel(factor(g), "b")
  expect_same_fit(fit_on(by_level, formula), fit_on(unlabeled, formula))
  coded <- function(other) {
    ipd(y - f ~ as.numeric(g), transform(labeled, g = factor(g)), unlabeled_data = other)
  }
  expect_same_fit(coded(by_level), coded(unlabeled))
  imputed <- y - f ~ ifelse(is.na(z), mean(z, na.rm = TRUE), z)
  expect_refused(fit_on(by_level, imputed), "row_dependent")
})

test_that("labeled rows that the partitions repeat count once", {
  set.seed(1)
  columns <- names(unlabeled)
  all <- rbind(unlabeled, labeled[columns])
  # The rows come back in a new order each time, and one partition is empty.
  frames <- c(split(all, all$g), list(all[0, ]))
  parts <- partitions(seq_along(frames), function(k) frames[[k]][sample(nrow(frames[[k]])), ])
  for (option in list(list(), list(cluster = "cluster"), list(formula = y - f ~ 1, by = ~g))) {
    fit <- function(other) do.call(fit_on, c(list(other), option))
    expect_message(found <- fit(parts), class = "rectify_message_repeated")
    expect_equal(found[c("coefficients", "se", "N")], fit(unlabeled)[c("coefficients", "se", "N")])
    expect_match(found$note, "left out")
  }
  expect_error(quietly(fit_on(from_list(list(labeled)))), class = "rectify_error_no_unlabeled")
})

test_that("twins are judged against those that other rows have, in any partition", {
  set.seed(2)
  d <- data.frame(f = rnorm(5000), class = sample(3, 5000, TRUE), id = sample(5000))
  d$y <- d$f + d$class + rnorm(5000)
  used <- function(formula, ...) {
    quietly(ipd(formula, d[1:100, ], unlabeled_data = from_list(list(...))))$N
  }
  expect_equal(used(y - f ~ 1, d[1:2500, ], d[-(1:2500), ]), 4900)
  expect_equal(used(y - f ~ 1, d[-(1:100), ], d), 9900)
  expect_equal(used(y - class ~ 1, d[c("class", "id")]), 4900)
  expect_equal(used(y - class ~ 1, d["class"]), 5000)
})

test_that("labels copied into a prediction are refused, whatever the split", {
  copied <- transform(labeled, f = y)
  other <- transform(unlabeled, f = f / 3)
  parts <- from_list(c(list(data.frame()), split(other, other$g)))
  is_copy <- function(...) {
    expect_error(ipd(..., data = copied, unlabeled_data = other), class = "rectify_error_copied")
    expect_error(ipd(..., data = copied, unlabeled_data = parts), class = "rectify_error_copied")
  }
  is_copy(y - f ~ x + g)
  is_copy(y - f ~ 1, by = ~g, weights = "w", cluster = "cluster")
  is_copy(y - x_hat ~ 1, auxiliary = ~f, learner = "glm")

  # Partitions of unequal size, each with its own part of a flawless prediction's range.
  flawless <- data.frame(f = sort(rows$y[!rows$labeled]))
  parts <- from_list(split(flawless, findInterval(seq_len(1500), c(5, 30, 100))))
  expect_message(ipd(y - f ~ 1, copied, unlabeled_data = parts), class = "rectify_message_flawless")
})
