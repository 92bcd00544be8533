"""A running median on uneven times."""

import numpy as np

from starbeat.numerics.jit import Floats, inlined, kernel


@inlined
def _select_median(values: Floats) -> float:
    """Return the median by Hoare's selection, which reorders ``values`` and compiles faster than NumPy's."""
    low, high, middle = 0, len(values) - 1, len(values) // 2
    while low < high:
        pivot, a, b = values[middle], low, high
        while a <= b:
            while values[a] < pivot:
                a += 1
            while values[b] > pivot:
                b -= 1
            if a <= b:
                values[a], values[b] = values[b], values[a]
                a, b = a + 1, b - 1
        low, high = a if b < middle else low, b if middle < a else high
    return values[middle]


@kernel
def _compute_knots(time: Floats, value: Floats, window: float, fewest: int) -> Floats:
    knots, work = np.empty((2, len(time))), np.empty(len(time))
    count = first = end = 0
    for n in range(len(time)):
        is_last = n == len(time) - 1 or time[n + 1] - time[n] > window / 2
        if count and time[n] - knots[0, count - 1] < window / 6 and not is_last:
            continue
        while time[first] < time[n] - window / 2:
            first += 1
        while end < len(time) and time[end] <= time[n] + window / 2:
            end += 1
        shortfall = max(fewest - (end - first) + 1, 0) // 2
        start, stop = max(first - shortfall, 0), min(end + shortfall, len(time))
        for k in range(start, stop):
            work[k - start] = value[k]
        knots[0, count], knots[1, count] = time[n], _select_median(work[: stop - start])
        count += 1
    return knots[:, :count]


def compute_running_median(time: Floats, value: Floats, window: float, at: Floats, fewest: int = 9) -> Floats:
    """Return, at the times ``at``, the median over ``window`` days or over at least ``fewest`` points."""
    return np.interp(at, *_compute_knots(time, value, window, fewest))
