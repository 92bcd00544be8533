"""The public `fit` and `Likelihood`, whose defaults depend on whether the curve has a period."""
