# Builds the site in site/ from the installed package, without the network.
# Usage, from the package root: Rscript tools/site.R

options(pkgdown.internet = FALSE)
pkgdown::build_site(install = FALSE, new_process = FALSE, preview = FALSE)

# The README links to the vignettes' sources, which the site has as articles.
home <- "site/index.html"
writeLines(gsub("vignettes/([a-z-]+)[.]Rmd", "articles/\\1.html", readLines(home)), home)
