"""Small dense linear algebra for kernels, where a LAPACK call would cost more than the work."""

import math

import numpy as np

from starbeat.numerics.jit import Floats, Ints, jit_with_gil, scalar_step, step


@step
def dot(a: Floats, b: Floats) -> float:
    result = 0.0
    for n in range(len(a)):
        result += a[n] * b[n]
    return result


@step
def subtract_multiple(target: Floats, multiple: float, source: Floats) -> None:
    for n in range(len(target)):
        target[n] -= multiple * source[n]


@scalar_step
def cholesky(matrix: Floats, size: int) -> bool:
    """Factor the leading lower triangle in place. Return False if it is not positive definite."""
    for a in range(size):
        for b in range(a + 1):
            entry = matrix[a, b]
            for c in range(b):
                entry -= matrix[a, c] * matrix[b, c]
            if a == b and not entry > 0:
                return False
            matrix[a, b] = math.sqrt(entry) if a == b else entry / matrix[b, b]
    return True


@scalar_step
def solve_lower(factor: Floats, vector: Floats, size: int) -> None:
    for a in range(size):
        for b in range(a):
            vector[a] -= factor[a, b] * vector[b]
        vector[a] /= factor[a, a]


@scalar_step
def solve_upper(factor: Floats, vector: Floats, size: int) -> None:
    for a in range(size - 1, -1, -1):
        for b in range(a + 1, size):
            vector[a] -= factor[b, a] * vector[b]
        vector[a] /= factor[a, a]


@jit_with_gil
def build_trend_terms(x: Floats, group: Ints, groups: int, order: int, separate: bool) -> Floats:
    """Return a row for each group's offset, then for x, x^2, ...: shared, or for each group in turn."""
    terms = np.zeros((groups + order * (groups if separate else 1), len(x)))
    for n in range(len(x)):
        terms[group[n], n] = power = 1.0
        for k in range(order):
            power *= x[n]
            terms[groups + (order * group[n] if separate else 0) + k, n] = power
    return terms


@jit_with_gil
def orthonormalise(rows: Floats) -> tuple[Floats, Floats]:
    """Return an orthonormal basis of ``rows``, and the matrix that maps ``rows`` to it.

    A row that the earlier ones already span is left out.
    """
    basis, mixing, rank = rows.copy(), np.zeros((len(rows), len(rows))), 0
    for r in range(len(rows)):
        for n in range(rows.shape[1]):
            basis[rank, n] = rows[r, n]
        for c in range(len(rows)):
            mixing[rank, c] = c == r
        # The second sweep removes what rounding left of the first.
        for _ in range(2):
            for earlier in range(rank):
                overlap = dot(basis[rank], basis[earlier])
                subtract_multiple(basis[rank], overlap, basis[earlier])
                subtract_multiple(mixing[rank], overlap, mixing[earlier])
        length = math.sqrt(dot(basis[rank], basis[rank]))
        if length > 1e-12 * math.sqrt(dot(rows[r], rows[r])):
            for n in range(rows.shape[1]):
                basis[rank, n] /= length
            for c in range(len(rows)):
                mixing[rank, c] /= length
            rank += 1
    return basis[:rank], mixing[:rank]
