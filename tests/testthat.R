library(testthat)
library(rectify)

test_check("rectify")
