"""Quasar variability parameters, and selecting quasars by them."""
