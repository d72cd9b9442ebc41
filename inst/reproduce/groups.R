# The code of vignette("groups"), written by tools/knit-vignettes.R.

library(rectify)

deaths <- study_data("verbal_autopsy")
levels(deaths$site) <- c(
  "Andhra Pradesh", "Bohol", "Dar es Salaam", "Mexico", "Pemba", "Uttar Pradesh"
)
ages <- c("under 30", "30-44", "45-59", "60-74", "75+")
deaths$band <- cut(deaths$age, c(0, 30, 45, 60, 75, Inf), ages, right = FALSE, ordered_result = TRUE)

label_some <- function(deaths) {
  deaths$cause[-sample(nrow(deaths), 600)] <- NA
  deaths
}
set.seed(1)
study <- label_some(deaths)

by_site <- ipd(
  cause - gpt4 - bert - svm - knn - nb ~ 1,
  study,
  by = ~site,
  auxiliary = ~ site + age,
  finite = TRUE
)
by_site

plot(by_site, class = c("aids-tb", "communicable", "external", "non-communicable"))

pair <- c("site = Dar es Salaam, aids-tb", "site = Mexico, aids-tb")
contrast <- c(1, -1)
c(
  difference = sum(contrast * coef(by_site)[pair]),
  std.error = sqrt(drop(contrast %*% vcov(by_site)[pair, pair] %*% contrast))
)

subset(ranks(by_site), class == "aids-tb")

with(subset(study, !is.na(cause)), table(site, band))

shrunk <- update(by_site, by = ~ site:band, shrink = TRUE)
plot(shrunk, class = c("aids-tb", "external", "non-communicable"))

truth <- proportions(table(paste(deaths$site, deaths$band, sep = ":"), deaths$cause), 1)

# A row for each share but the overall ones.
errors <- function(fit) {
  table <- cbind(tidy(fit), labels = fit$by_group$labeled)
  table <- table[table$variable != "overall", ]
  table$truth <- truth[cbind(table$level, table$class)]
  table$covers <- table$conf.low <= table$truth & table$truth <= table$conf.high
  table
}
score <- function(table) {
  data.frame(
    `Root mean squared error` = sqrt(mean((table$estimate - table$truth)^2)),
    `Mean width` = mean(table$conf.high - table$conf.low),
    Coverage = mean(table$covers),
    check.names = FALSE
  )
}

draws <- replicate(200, simplify = FALSE, {
  study <- label_some(deaths)
  fits <- list(
    `Labels alone` = ipd(cause - gpt4 ~ 1, study, "classical", by = ~ site:band, finite = TRUE),
    Direct = update(shrunk, shrink = FALSE),
    Shrunk = update(shrunk)
  )
  lapply(fits, function(fit) subset(errors(fit), labels > 0))
})
pooled <- do.call(Map, c(rbind, draws))
scores <- data.frame(Method = names(pooled), do.call(rbind, lapply(pooled, score)), check.names = FALSE)
scores

each <- sapply(pooled, function(table) {
  coverage <- tapply(table$covers, paste(table$level, table$class), mean)
  quantile(coverage, c(0, 0.05, 0.25, 0.5))
})
data.frame(Method = colnames(each), t(each), check.names = FALSE)

left_out <- lapply(levels(deaths$site), function(name) {
  draws <- replicate(20, simplify = FALSE, {
    study <- label_some(deaths)
    study$cause[study$site == name] <- NA
    subset(errors(suppressWarnings(update(shrunk))), startsWith(level, name))
  })
  data.frame(Site = name, score(do.call(rbind, draws)), check.names = FALSE)
})
do.call(rbind, left_out)
