# Prints the seconds that scorematchingad takes for a fit with standard errors, then the estimates of A's upper
# triangle by rows, then their errors. Arguments: a file of doubles by columns, its rows and columns, and the model.
library(scorematchingad)

arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
p <- as.integer(arguments[3])
x <- matrix(readBin(arguments[1], "double", n * p, endian = "little"), n, p)

seconds <- system.time({
  fit <- if (arguments[4] == "bingham") {
    Bingham(x, method = "smfull")
  } else {
    suppressWarnings(ppi(x, trans = "sqrt", bdryw = "minsq", acut = 0.1))
  }
})[["elapsed"]]
name <- if (arguments[4] == "bingham") "A" else "AL"
upper <- function(A) A[lower.tri(A, diag = TRUE)]
kept <- !is.na(upper(fit$SE[[name]]))
cat(sprintf("%.17g", c(seconds, upper(fit$est[[name]])[kept], upper(fit$SE[[name]])[kept])), "\n")
