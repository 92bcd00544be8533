"""The evidence for a Fourier series at trial frequencies, eight at a time.

Harmonic k has a Gaussian prior whose variance falls with k, the offsets and the noise level are
marginalised, and the series stops at its best order. So a frequency gains from a sawtooth or an
eclipse, but not from merely having more terms.
"""

import math

import numpy as np

from starbeat.numerics.elementary import allocate_lanes, cos_sin, log, rotate
from starbeat.numerics.jit import Floats, Ints, kernel, scalar_step
from starbeat.numerics.lanes import WIDTH, Lanes, as_lanes, maximum, optimize_for_size, splat, where_less

TEMPLATE_ORDER = 4


@scalar_step
def _build_normal_equations(
    points: Floats, ends: Ints, frequency: Lanes, order: int, sums: Floats, matrix: Floats
) -> None:
    """The lower triangle for cos 1, sin 1, cos 2, ... and last the values, with group means removed."""
    size = 2 * order + 1
    normal, window = as_lanes(matrix), as_lanes(sums)
    data, previous_sums = normal + (size - 1) * size, window + 2 * size
    for a in range(size * size):
        normal[a] = 0.0
    for a in range(4 * size):
        window[a] = 0.0
    for group in range(len(ends)):
        group_weight = 0.0
        for n in range(ends[group - 1] if group else 0, ends[group]):
            weight, value = points[n, 1], points[n, 2]
            group_weight += weight
            cosine, sine = cos_sin(frequency, splat(points[n, 0]))
            low = weight * cosine, weight * sine
            double = rotate(cosine, sine, cosine, sine)
            # Two harmonics a turn, each from the one two below it, halves the serial chain.
            high = rotate(low[0], low[1], cosine, sine)
            for m in range(2, 2 * size, 4):
                window[m] += low[0]
                window[m + 1] += low[1]
                window[m + 2] += high[0]
                window[m + 3] += high[1]
                if m <= size:
                    data[m - 2] += low[0] * value
                    data[m - 1] += low[1] * value
                    data[m] += high[0] * value
                    data[m + 1] += high[1] * value
                low = rotate(low[0], low[1], double[0], double[1])
                high = rotate(high[0], high[1], double[0], double[1])
        window[0] += group_weight
        for a in range(2, size + 1):
            previous_sums[a] = window[a] - previous_sums[a]
        for a in range(size - 1):
            mean = previous_sums[a + 2] / group_weight
            for b in range(a + 1):
                normal[a * size + b] -= mean * previous_sums[b + 2]
        for a in range(2, size + 1):
            previous_sums[a] = window[a]
    for j in range(1, order + 1):
        for k in range(1, j + 1):
            plus, minus, block = (
                window + 2 * (j + k),
                window + 2 * (j - k),
                normal + 2 * ((j - 1) * size + k - 1),
            )
            block[0] += 0.5 * (minus[0] + plus[0])
            block[1] += 0.5 * (plus[1] - minus[1])
            block[size] += 0.5 * (plus[1] + minus[1])
            block[size + 1] += 0.5 * (minus[0] - plus[0])


@scalar_step
def _find_best_truncation(matrix: Floats, prior: Floats, total: float, dof: float) -> Lanes:
    optimize_for_size()
    size, normal = 2 * len(prior) + 1, as_lanes(matrix)
    remaining, volume, best = splat(total), splat(0.0), splat(-np.inf)
    for c in range(size - 1):
        pivot = normal[c * size + c] + 1 / prior[c // 2]
        inverse = 1.0 / pivot
        for a in range(c + 1, size):
            multiple = normal[a * size + c] * inverse
            for b in range(c + 1, min(a + 1, size - 1)):
                normal[a * size + b] -= multiple * normal[b * size + c]
        remaining -= normal[(size - 1) * size + c] * normal[(size - 1) * size + c] * inverse
        volume += log(pivot * prior[c // 2])
        if c % 2:
            order_prior = -math.log(1 + c // 2)
            best = maximum(order_prior - 0.5 * (dof * log(maximum(remaining / total, 1e-12)) + volume), best)
    return best


@scalar_step
def _fit_best_phase(matrix: Floats, shapes: Floats) -> tuple[Lanes, Lanes]:
    """Return the sum of squares that the best row of ``shapes`` explains, and its amplitude."""
    normal, size = as_lanes(matrix), 2 * TEMPLATE_ORDER + 1
    best_overlap, best_norm = splat(1e-9), splat(1.0)
    for phase in range(len(shapes)):
        overlap = norm = splat(1e-12)
        for a in range(size - 1):
            overlap += shapes[phase, a] * normal[(size - 1) * size + a]
            below = 0.5 * shapes[phase, a] * normal[a * size + a]
            for b in range(a):
                below += shapes[phase, b] * normal[a * size + b]
            norm += 2 * shapes[phase, a] * below
        overlap = maximum(overlap, 0.0)
        incumbent, challenger = best_overlap * best_overlap * norm, overlap * overlap * best_norm
        best_overlap = where_less(incumbent, challenger, overlap, best_overlap)
        best_norm = where_less(incumbent, challenger, norm, best_norm)
    return best_overlap * best_overlap / best_norm, best_overlap / best_norm


@kernel
def compute_template_evidence(
    points: Floats, ends: Ints, frequency: Floats, shapes: Floats,
    priors: Floats, magnitude_scale: float, dof: float
) -> Floats:  # fmt: skip
    """Return `compute_harmonic_evidence`'s equivalent for the best of several fixed shapes, with their
    priors.

    ``shapes[s, p]`` is shape s at phase p, as cos 1, sin 1, ... sin 4. A row of ``priors`` has the log
    weight, the mean and deviation of the log frequency and of the log amplitude, and 1 for half of a binary's
    orbit. The result is indexed by that last entry, then as ``frequency``.
    """
    size, total = 2 * TEMPLATE_ORDER + 1, 1e-300
    for n in range(len(points)):
        total += points[n, 1] * points[n, 2] ** 2
    sums, matrix = allocate_lanes(4 * size + 4), allocate_lanes(size * size + 2)
    result = np.empty((2, len(frequency), WIDTH))
    for row in range(len(frequency)):
        _build_normal_equations(points, ends, as_lanes(frequency)[row], TEMPLATE_ORDER, sums, matrix)
        as_lanes(result)[row] = as_lanes(result)[len(frequency) + row] = -50.0
        for index in range(len(shapes)):
            prior = priors[index]
            distance = (math.log(frequency[row, 0]) - prior[1]) / prior[2]
            if abs(distance) > 3.5:
                continue
            explained, amplitude = _fit_best_phase(matrix, shapes[index])
            remaining = maximum(1.0 - explained / total, 3e-3)
            # The amplitude and the phase are each known to a fraction that falls as the signal's root.
            evidence = -0.5 * dof * log(remaining) - log(1.0 + dof * (1.0 - remaining) / remaining)
            evidence += prior[0] - distance**2 / 2 - math.log(prior[2])
            if magnitude_scale:
                deviation = (log(amplitude * magnitude_scale) - prior[3]) / prior[4]
                evidence -= 4.5 * log(1.0 + deviation * deviation / 8) + math.log(prior[4])
            slot = int(prior[5]) * len(frequency) + row
            as_lanes(result)[slot] = maximum(as_lanes(result)[slot], evidence)
    return result


@kernel
def compute_harmonic_evidence(
    points: Floats, ends: Ints, frequency: Floats, prior: Floats, dof: float
) -> Floats:
    """Log Bayes factors against noise.

    ``points`` has rows of time, weight and value, group by group, with each group's weighted mean
    removed; ``ends`` says where the groups end. ``frequency`` has eight to a row. ``prior`` is each
    harmonic's variance over the noise's, for an even number of them.
    """
    size, total = 2 * len(prior) + 1, 1e-300
    for n in range(len(points)):
        total += points[n, 1] * points[n, 2] ** 2
    sums, matrix, out = (
        allocate_lanes(4 * size + 4),
        allocate_lanes(size * size + 2),
        np.empty((len(frequency), WIDTH)),
    )
    for row in range(len(frequency)):
        _build_normal_equations(points, ends, as_lanes(frequency)[row], len(prior), sums, matrix)
        as_lanes(out)[row] = _find_best_truncation(matrix, prior, total, dof)
    return out
