"""Readings as lines."""

import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamndr.live.outputs.lines import Lines
from streamndr.report.encoding import to_csv, to_json

DTYPE = np.dtype([("time", float), ("ndr", float), ("ready", bool)])
cuts = st.lists(st.integers(0, 20)).map(sorted)


@given(st.lists(st.tuples(st.floats(), st.sampled_from([0.1, 0.0, np.nan]), st.booleans()), min_size=1), cuts)
def test_lines_equal_the_plain_encoders(rows, cuts):
    objects = [dict(zip(DTYPE.names, row, strict=True)) for row in rows]
    for form, expected in [("json", "".join(to_json(row) + "\n" for row in objects)), ("csv", to_csv(objects))]:
        lines = Lines(form, DTYPE.names)
        text = "".join(lines.encode(part, {}) for part in np.split(np.array(rows, DTYPE), cuts))
        assert re.sub(r"-?\d[\d.e+-]*", lambda number: repr(float(number[0])), text) == expected
