# Runs the README's example and draws its figure, man/figures/readme.png.
# Usage, from the package root, with the files in RECTIFY_DATA_DIR: Rscript tools/readme-figure.R

library(rectify)
requests <- study_data("politeness")
set.seed(1)
requests$is_polite <- replace(requests$polite, -sample(nrow(requests), 500), NA)
requests$guess <- requests$gpt4o == "polite"

print(ipd(is_polite - guess ~ 1, requests, model = "mean"))

comparison <- ipd_compare(
  is_polite - guess ~ 1,
  requests,
  "adaptive",
  truth = polite,
  model = "mean"
)
print(comparison)
ggplot2::ggsave("man/figures/readme.png", plot(comparison), width = 6.5, height = 2.2, dpi = 110)
