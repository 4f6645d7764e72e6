# Prints the seconds that glmmTMB takes for a COM-Poisson regression with standard errors, then its log-likelihood.
# Arguments: a file of doubles by columns, of which the first is the count, and its rows and columns.
library(glmmTMB)

arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
p <- as.integer(arguments[3])
rows <- as.data.frame(matrix(readBin(arguments[1], "double", n * p, endian = "little"), n, p))

seconds <- system.time({
  fit <- glmmTMB(reformulate(names(rows)[-1], "V1"), rows, family = compois())
})[["elapsed"]]
cat(sprintf("%.17g", c(seconds, logLik(fit))), "\n")
