# A forest's largest absolute bias in 15-year mortality over the groups of sex, age and race, on
# held-out rows of NHANES, before and after mcboost(), in percentage points. Needs ranger.
# Usage, from the package root: Rscript bench/mcboost-nhanes.R [random halvings]

library(rectify)
splits <- as.integer(c(commandArgs(trailingOnly = TRUE), 10)[1])
nhanes <- study_data("nhanes")

set.seed(1)
worst <- replicate(splits, {
  is_fitted <- sample(rep_len(c(TRUE, FALSE), nrow(nhanes)))
  fit <- mcboost(
    died_15y ~ age + sex + race + education + health + smoking + poverty_ratio + bmi,
    nhanes[is_fitted, ],
    learner = "forest",
    groups = ~ sex + age_group + race
  )
  bias <- suppressWarnings(summary(fit, nhanes[!is_fitted, ]))$bias
  100 * c(before = max(abs(bias$bias_before)), after = max(abs(bias$bias_after)))
})
print(round(c(rowMeans(worst), splits_improved = sum(worst["after", ] < worst["before", ])), 2))
