"""Times of maximum or minimum light, ephemerides and modulation."""

from starbeat.periods.timings.extrema import Timings, measure_timings, timings

__all__ = ["Timings", "measure_timings", "timings"]
