"""The sections of the report, in order. A new one is one file here and one line below.

A table that no section knows is shown as it is.
"""

from . import (
    call_tree,
    changepoints,
    compare,
    diagnose,
    explain,
    histogram,
    inputs,
    metadata,
    model,
    outliers,
    portability,
    regressions,
    roofline,
    scaling,
    statistics,
)

OVERVIEW = (
    regressions.section,
    inputs.section,
    call_tree.section,
    metadata.section,
    statistics.section,
)
ANALYSES = (
    (compare.COMPARE, compare.section),
    (changepoints.CHANGEPOINTS, changepoints.section),
    (diagnose.DIAGNOSE, diagnose.section),
    (portability.PORTABILITY, portability.section),
    (scaling.SCALING, scaling.section),
    (model.MODEL, model.section),
    (roofline.ROOFLINE, roofline.section),
    (explain.EXPLAIN, explain.section),
    (outliers.OUTLIERS, outliers.section),
    (histogram.HISTOGRAM, histogram.section),
)
