# The code of vignette("transport-pew"), written by tools/knit-vignettes.R.

library(rectify)
optin <- study_data("pew_optin")
population <- study_data("pew_population")
c(optin = mean(optin$voted), population = mean(population$voted))

for (method in c("mcboost", "ipsw", "doubly_robust")) {
  result <- transport(voted ~ ., optin, population, method = method)
  with(result, cat(sprintf("%-14s %.3f (%.3f to %.3f)\n", method, estimate, conf.low, conf.high)))
}

# glm() warns, rightly, that answers of "Refused" occur only among the opt-in rows.
both <- rbind(optin, population)[-1]
both$in_population <- rep(0:1, c(nrow(optin), nrow(population)))
models <- list(
  "Logit" = glm(in_population ~ ., binomial, both),
  "Logit with interactions" = glm(
    in_population ~ . + (AGE + GENDER + EDUCCAT5 + REGISTERED + VOLSUM + FOLGOV)^2, binomial, both
  ),
  "Tree" = rpart::rpart(in_population ~ ., both, cp = 0.0005, minbucket = 200, xval = 0)
)
odds <- lapply(models, function(model) {
  chance <- if (inherits(model, "glm")) fitted(model) else predict(model)
  (chance / (1 - chance))[seq_len(nrow(optin))]
})

design <- expand.grid(q = c(0, 0.5, 1, 1.5), shift = names(odds))

one_replicate <- function(seed) {
  set.seed(seed)
  in_source <- seq_len(nrow(optin)) %in% sample(nrow(optin), 5000)
  source <- optin[in_source, ]
  targets <- Map(function(q, shift) {
    optin[sample(which(!in_source), 2000, TRUE, odds[[shift]][!in_source]^q), ]
  }, design$q, design$shift)

  fit <- mcboost(voted ~ ., source, learner = "forest")
  estimates <- suppressWarnings(classes = "rectify_warning", cbind(
    "Source mean" = mean(source$voted),
    "IPSW, logit" = transport(voted ~ ., source, targets, "ipsw")$estimate,
    "IPSW, tree" = transport(voted ~ ., source, targets, "ipsw", propensity = "tree")$estimate,
    "Forest" = sapply(targets, function(target) mean(predict(fit, target, iterations = 0))),
    "Forest + MCBoost" = transport(fit, targets)$estimate
  ))
  100 * abs(estimates - sapply(targets, function(target) mean(target$voted)))
}

replicates <- 20
errors <- Reduce(`+`, lapply(seq_len(replicates), one_replicate)) / replicates

knitr::kable(cbind(design[2:1], errors), digits = 1)

library(ggplot2)
method <- factor(rep(colnames(errors), each = nrow(errors)), colnames(errors))
ggplot(data.frame(design, method, error = c(errors)), aes(q, error, colour = method)) +
  geom_line() +
  geom_point() +
  facet_wrap(~shift) +
  scale_y_log10() +
  scale_colour_manual(values = c("grey50", "#E69F00", "#D55E00", "#56B4E9", "#0072B2")) +
  labs(x = "Shift intensity q", y = "Error, points (log scale)", colour = NULL) +
  theme_bw() +
  theme(legend.position = "bottom", panel.grid.minor = element_blank())
