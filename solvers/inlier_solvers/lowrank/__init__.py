"""The algebra of low-rank Gaussian models. Arrays in, arrays out; it knows no estimator."""
