import numpy as np

import streamndr
from streamndr.report.plots.score import worst_hops
from tests import signals


def test_a_pause_never_passes_for_lost_speech_in_a_long_recording():
    ndr = [0.9, 0.0, 0.7, 0.2, 0.1, 0.3]
    active = [True, False, True, False, False, False]
    readings = np.rec.fromarrays([ndr, [True] * 6, active], names="ndr,ready,active")
    assert worst_hops(readings, seconds=45).tolist() == [(0.7, True, True), (0.1, False, False)]


def test_a_long_trace_is_thinned_as_it_is_made_and_keeps_its_worst_value():
    clean, processed = signals.pair(60, 8_000)
    whole = streamndr.trace(clean, processed, 8_000, bands=True)
    thinned = streamndr.trace(clean, processed, 8_000, bands=True, thin=lambda rows: worst_hops(rows, 60))
    assert len(thinned) <= 2_000 < len(whole)
    lowest = [rows["q"][rows["ready"] & rows["active"]].min(axis=0) for rows in (whole, thinned)]
    np.testing.assert_array_equal(*lowest)
