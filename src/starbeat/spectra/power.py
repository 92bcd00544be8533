"""Kernels of the generalised Lomb-Scargle periodogram (Zechmeister & Kürster 2009).

The power is the share of the weighted variance that a sinusoid explains.
"""

import math

import numpy as np

from starbeat.numerics.elementary import allocate_lanes, cos_sin
from starbeat.numerics.jit import Floats, inlined, kernel, step
from starbeat.numerics.lanes import (
    WIDTH,
    Lanes,
    as_lanes,
    maximum,
    minimum,
    splat,
    store_lanes,
    total,
    where_less,
)
from starbeat.numerics.linear import dot
from starbeat.numerics.transform import (
    LANE_NUMBERS,
    Plan,
    allocate_cells,
    compute_spreading,
    fill_block_phasors,
    transform_block,
)


@inlined
def _compute_explained_variance(yc: Lanes, ys: Lanes, cc: Lanes, cs: Lanes, ss: Lanes) -> Lanes:
    return (yc * (yc * ss - 2.0 * ys * cs) + ys * ys * cc) / (cc * ss - cs * cs)


@step
def _sum_directly(time: Floats, weight: Floats, value: Floats, frequency: Lanes) -> Lanes:
    """From sums about their means, which stay accurate where the sinusoid is nearly a constant."""
    mean_cos = mean_sin = yc = ys = cc = cs = ss = splat(0.0)
    weight_seen = 0.0
    for n in range(len(time)):
        cosine, sine = cos_sin(frequency, splat(time[n]))
        cosine, sine, previous_weight = cosine - mean_cos, sine - mean_sin, weight_seen
        weight_seen += weight[n]
        share = weight[n] / weight_seen if weight_seen else 0.0
        mean_cos, mean_sin = mean_cos + share * cosine, mean_sin + share * sine
        cc += previous_weight * share * cosine * cosine
        cs += previous_weight * share * cosine * sine
        ss += previous_weight * share * sine * sine
        yc += weight[n] * value[n] * (cosine + mean_cos - share * cosine)
        ys += weight[n] * value[n] * (sine + mean_sin - share * sine)
    # On a regular cadence the sine and cosine can coincide, or both be constant.
    ridge = 1e-15 * (cc + ss) + 1e-20
    return minimum(maximum(_compute_explained_variance(yc, ys, cc + ridge, cs, ss + ridge), 0.0), 1.0)


@kernel
def compute_power_at(time: Floats, weight: Floats, value: Floats, frequency: Floats) -> Floats:
    """The power at any frequencies, summed directly."""
    time, weight, value = _standardise(time, weight, value)
    power = allocate_lanes(len(frequency) // WIDTH + 1)
    for k in range(len(frequency)):
        power[k] = frequency[k]
    for j in range(len(power) // WIDTH):
        as_lanes(power)[j] = _sum_directly(time, weight, value, as_lanes(power)[j])
    return power[: len(frequency)]


@kernel
def compute_power_on_grid(
    time: Floats, weight: Floats, value: Floats, first: float, spacing: float, count: int, plan: Plan,
    degenerate: float,
) -> Floats:  # fmt: skip
    """The power on an even grid, summed directly where the determinant is below ``degenerate``.

    If that is 0, the sampling is taken to cover all phases evenly, which saves two transforms of three.
    """
    time, weight, value = _standardise(time, weight, value)
    width, kept = plan.width, len(plan.order)
    vectors = (count + width - 1) // width
    power = np.empty(vectors * width)
    at_f = compute_spreading(plan, time, spacing)
    at_2f = compute_spreading(plan, time, 2 * spacing) if degenerate else at_f
    phasors, weighted = allocate_cells(plan, len(time)), np.empty(len(time))
    for n in range(len(time)):
        weighted[n] = weight[n] * value[n]
    data, window = allocate_cells(plan, plan.cells), allocate_cells(plan, plan.cells)
    double = allocate_cells(plan, plan.cells)
    for start in range(0, vectors, kept):
        fill_block_phasors(plan, time, first + start * width * spacing, spacing, phasors)
        # One call site, so that the transform is compiled once.
        for index in range(3 if degenerate else 1):
            spread, cells = at_2f if index == 2 else at_f, (data, window, double)[index]
            transform_block(plan, spread, phasors, weight if index else weighted, index == 2, cells)
        for j in range(min(kept, vectors - start)):
            cell, gain, offset = 2 * plan.order[j], plan.correction[j], (start + j) * width
            y, w, w2 = as_lanes(data) + cell, as_lanes(window) + cell, as_lanes(double) + cell
            yc, ys = y[0] * gain, y[1] * gain
            if not degenerate:
                store_lanes(power, offset, 2.0 * (yc * yc + ys * ys))
                continue
            c, s, c2, s2 = w[0] * gain, w[1] * gain, 0.5 * (w2[0] * gain), 0.5 * (w2[1] * gain)
            cc, cs, ss = 0.5 + c2 - c * c, s2 - c * s, 0.5 - c2 - s * s
            if total(where_less(cc * ss - cs * cs, degenerate, 1.0, 0.0)):
                for lane in range(offset, offset + width, WIDTH):
                    frequency = first + spacing * (as_lanes(LANE_NUMBERS)[0] + lane)
                    store_lanes(power, lane, _sum_directly(time, weight, value, frequency))
            else:
                store_lanes(power, offset, minimum(_compute_explained_variance(yc, ys, cc, cs, ss), 1.0))
    return power[:count]


@step
def _standardise(time: Floats, weight: Floats, value: Floats) -> tuple[Floats, Floats, Floats]:
    """Weights that sum to one, and values with zero weighted mean and unit weighted variance."""
    shifted, share, centred = np.empty(len(time)), np.empty(len(time)), np.empty(len(time))
    weight_sum = 0.0
    for n in range(len(time)):
        weight_sum += weight[n]
    mean, variance = dot(weight, value) / weight_sum, 0.0
    for n in range(len(time)):
        shifted[n], share[n], centred[n] = time[n] - time[0], weight[n] / weight_sum, value[n] - mean
        variance += share[n] * centred[n] ** 2
    for n in range(len(time)):
        centred[n] = centred[n] / math.sqrt(variance) if variance else 0.0
    return shifted, share, centred
