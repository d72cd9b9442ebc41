library(testthat)
library(rectify)

# RECTIFY_TESTS may hold a pattern of the test files to run.
test_check("rectify", filter = Sys.getenv("RECTIFY_TESTS"), perl = TRUE)
