# Error of transported 15-year mortality over random splits of NHANES III. In each stratum one PSU
# goes unweighted to the source, and the other, weighted, to the target. The error is the mean
# absolute gap from the target's own rate, in percentage points, over 13 rows: everyone, and each
# sex, age group and race.
# Usage, with RECTIFY_DATA_DIR set: Rscript bench/transport-nhanes.R [splits]

library(rectify)
options(rectify.threads = 1)
splits <- as.integer(c(commandArgs(trailingOnly = TRUE), 20)[1])
nhanes <- study_data("nhanes")
model <- died_15y ~ age +
  age_group +
  sex +
  race +
  education +
  health +
  smoking +
  poverty_ratio +
  bmi
subgroups <- c("sex", "age_group", "race")

observed_rates <- function(people, weights) {
  groups <- c(list(rep(1, nrow(people))), people[subgroups])
  unlist(lapply(groups, function(group) {
    tapply(weights * people$died_15y, group, sum) / tapply(weights, group, sum)
  }))
}

one_split <- function(seed) {
  set.seed(seed)
  in_source <- nhanes$psu == sample(2, max(nhanes$stratum), TRUE)[nhanes$stratum]
  source <- nhanes[in_source, ]
  target <- nhanes[!in_source, ]
  estimate <- function(...) {
    suppressWarnings(
      transport(model, source, target, by = subgroups, target_weights = "weight", ...)$estimate,
      c("rectify_warning_overlap", "rectify_warning_unfamiliar")
    )
  }
  estimates <- cbind(
    unadjusted = observed_rates(source, rep(1, nrow(source))),
    ipsw = estimate(method = "ipsw"),
    ipsw_within = estimate(method = "ipsw", within_subgroups = TRUE),
    naive = estimate(method = "naive", learner = "forest"),
    mcboost = estimate(learner = "forest"),
    doubly_robust = estimate(method = "doubly_robust", learner = "forest")
  )
  100 * colMeans(abs(estimates - observed_rates(target, target$weight)))
}

errors <- vapply(seq_len(splits), one_split, numeric(6))
print(
  digits = 3,
  data.frame(
    error = rowMeans(errors),
    standard_error = apply(errors, 1, sd) / sqrt(splits),
    mcboost_lower_by = 1 - mean(errors["mcboost", ]) / rowMeans(errors)
  )
)
