"""Record the classifier's features of versions 1 and 2, for `starbeat.training.migration`.

    python benchmarks/record_old_features.py CURVES RECORDED.npz

This script runs with release 0.2 of starbeat (commit 61e6dc1), the last that can measure them.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from starbeat.learning.first_features import _stochastic
from starbeat.learning.shapes import shape_features

import starbeat as sb
from starbeat.learning.features import named_features

rows = {}
for index, arguments in enumerate(pickle.loads(Path(sys.argv[1]).read_bytes())):
    star = sb.analyse(sb.LightCurve(**arguments))
    try:
        first_version = dict([*shape_features(star.measurements.period), *_stochastic(star.measurements)])
        rows[index] = first_version | named_features(star.period_for_features)
    except sb.UnusableCurve:
        continue
np.savez(
    sys.argv[2],
    index=list(rows),
    names=list(next(iter(rows.values()))),
    first_version_names=list(first_version),
    features=np.nan_to_num([list(row.values()) for row in rows.values()]),
)
