"""A run's results as one HTML file that works offline.

Python reduces the catalogue to bounded data (`charts`, `packing`); the scripts in ``assets/`` draw it.
"""
