"""What users do today: celerite2 with a marginalised trend, seeded by nifty-ls."""

import nifty_ls
import numpy as np
from celerite2 import GaussianProcess, terms
from scipy.optimize import minimize

BOUNDS = np.log([(1e-4, 10), (0.01, 1e5), (0.1, 1e4)])


class CeleriteQpo:
    """The same likelihood as starbeat's, with everything that can be prepared done once."""

    def __init__(self, curve):
        self.time, self.variance = curve.time - curve.time[0], curve.error**2
        self.basis = np.linalg.qr(np.vander(2 * self.time / curve.span - 1, 4))[0]
        self.residual = curve.value - self.basis @ (self.basis.T @ curve.value)
        self.columns = np.column_stack([self.basis, self.residual])
        self.process = GaussianProcess(terms.RealTerm(a=1.0, c=1.0))

    def __call__(self, sigma, tau, period):
        self.process.kernel = terms.ComplexTerm(a=sigma**2, b=0.0, c=1 / tau, d=2 * np.pi / period)
        self.process.compute(self.time, diag=self.variance, check_sorted=False, quiet=True)
        try:
            diagonal = np.linalg.cholesky(
                self.columns.T @ self.process.apply_inverse(self.columns)
            ).diagonal()
        except np.linalg.LinAlgError:
            return -1e300
        constant = (len(self.time) - 4) * np.log(2 * np.pi)
        return -0.5 * (diagonal[-1] ** 2 + self.process._log_det + constant) - np.log(diagonal[:-1]).sum()


def nifty(curve, low, high, value=None):
    """nifty-ls's periodogram, at its default of 5 samples a peak."""
    value = curve.value if value is None else value
    return nifty_ls.lombscargle(curve.time, value, curve.error, fmin=low, fmax=high, nthreads=1)


def fit_seeded_qpo(curve):
    """The five top peaks, each with tau of 10 and 1,000 d, polished by L-BFGS-B. Returns ln L."""
    lnl = CeleriteQpo(curve)
    spectrum = nifty(curve, 1e-4, 10, lnl.residual)
    power = np.nan_to_num(spectrum.power)
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    frequencies = spectrum.freq()[peaks[np.argsort(-power[peaks])[:5]]]
    starts = [np.log([lnl.residual.std(), tau, 1 / f]) for f in frequencies for tau in (10, 1000)]
    return max(-minimize(lambda x: -lnl(*np.exp(x)), x, method="L-BFGS-B", bounds=BOUNDS).fun for x in starts)
