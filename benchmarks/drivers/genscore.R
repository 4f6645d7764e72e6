# Prints the seconds that genscore takes for a 50-step path of the truncated Gaussian, with h = min(x, 3) and no
# linear term. Arguments: a file of doubles by columns, its rows and columns, and the diagonal multiplier.
library(genscore)

arguments <- commandArgs(trailingOnly = TRUE)
n <- as.integer(arguments[2])
p <- as.integer(arguments[3])
x <- matrix(readBin(arguments[1], "double", n * p, endian = "little"), n, p)

seconds <- system.time({
  elts <- get_elts(get_h_hp("min_pow", 1, 3), x, "gaussian", make_domain("R+", p = p),
                   centered = TRUE, diagonal_multiplier = as.numeric(arguments[4]))
  result <- NULL
  for (lambda in lambda_max(elts, "symmetric") * 0.01^seq(0, 1, length.out = 50)) {
    result <- get_results(elts, "symmetric", lambda, tol = 1e-6, previous_res = result)
  }
})[["elapsed"]]
cat(seconds, "\n", sep = "")
