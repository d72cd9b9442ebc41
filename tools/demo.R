# Installs the package and whatever it lacks, then runs ipd() on simulated data.
# Usage, from the package root: Rscript tools/demo.R

source("tools/setup.R")
install_rectify()
library(rectify)

set.seed(1)
data <- simdat(n = c(300, 300, 5000), effect = 1)
cat("\n300 labeled and 5,000 unlabeled rows. The true slope of X1 is 1;\n")
cat(sprintf("taking the predictions for the truth gives %.2f.\n\n", coef(lm(f ~ X1, data))[["X1"]]))
print(ipd(Y - f ~ X1, data = data, label = "set_label"))
