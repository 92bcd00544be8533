"""Stochastic models: likelihood, global fit, posterior, prediction, simulation and the red-noise test."""
