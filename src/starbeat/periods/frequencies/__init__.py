"""Frequency extraction by iterative prewhitening."""

from starbeat.periods.frequencies.table import Frequencies, frequencies

__all__ = ["Frequencies", "frequencies"]
