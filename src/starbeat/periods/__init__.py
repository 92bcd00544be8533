"""Variability indices, periodograms, the best period and the robust Fourier fit."""
