# The code of vignette("llm-annotation"), written by tools/knit-vignettes.R.

library(rectify)

corpus <- study_data("politeness")
corpus$gpt <- as.integer(corpus$gpt4o == "polite")
corpus$asks_why <- grepl("\\bwhy\\b", corpus$text, ignore.case = TRUE)
corpus$words <- lengths(strsplit(corpus$text, " +"))

set.seed(2024)
in_pilot <- seq_len(nrow(corpus)) %in% sample(nrow(corpus), 500)
requests <- transform(corpus, polite = ifelse(in_pilot, polite, NA))

table(human = corpus$polite, model = corpus$gpt4o)

truth <- coef(glm(polite ~ asks_why, binomial, corpus))
rbind(human = truth, model = coef(glm(gpt ~ asks_why, binomial, corpus)))

ipd(polite - gpt4o ~ 1, data = requests, model = "mean")

ipd(polite - gpt4o - confidence ~ 1, data = requests, model = "mean")

fit <- ipd(polite - gpt4o - confidence ~ asks_why, data = requests)
fit

methods <- c("naive", "classical", "adaptive")
plot(ipd_compare(polite - gpt ~ asks_why, requests, methods, truth = truth))

rbind(human = coef(lm(words ~ polite, corpus)), model = coef(lm(words ~ gpt, corpus)))
ipd(words ~ polite, data = requests, predicted = c(polite = "gpt"))

rank_correlation <- function(d) c(spearman = cor(d$polite, d$words, method = "spearman"))
rank_correlation(corpus)
ipd_boot(rank_correlation, requests, predicted = c(polite = "gpt"), nboot = 1000)

plan <- ipd_power(fit, N = 5000, width = 0.8)
plan
plot(plan)

ipd_budget(fit, budget = 600, label_cost = 0.5, prediction_cost = 0.01)

p <- ipd_choose(fit, pool = requests, n = 500)
p
tapply(p, requests$asks_why, mean)

labeled <- in_pilot | runif(nrow(corpus)) < p
chosen <- transform(corpus, polite = ifelse(labeled, polite, NA))
chosen$chance <- mean(in_pilot) + (1 - mean(in_pilot)) * p
ipd(polite - gpt4o - confidence ~ asks_why, data = chosen, label_prob = chance)

tidy(ipd_power(fit, n = sum(labeled), N = sum(!labeled)))[c("n", "se", "width")]
