# Prints the seconds that qgraph's EBICglasso takes on the rows and on their resamples, then the first fit's weights.
# Arguments: a file of doubles by columns, its rows and columns, and the number of resamples.
library(qgraph)

arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
p <- as.integer(arguments[3])
rows <- matrix(readBin(arguments[1], "double", n * p, endian = "little"), n, p)
fit <- function(x) suppressWarnings(EBICglasso(cor(x), n, verbose = FALSE))

seconds <- system.time({
  weights <- fit(rows)
  for (turn in seq_len(as.integer(arguments[4]))) fit(rows[sample(n, replace = TRUE), ])
})[["elapsed"]]
cat(sprintf("%.17g", c(seconds, weights)), "\n")
