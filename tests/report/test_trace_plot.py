import numpy as np

from streamndr.report.trace_plot import lowest


def test_a_pause_never_passes_for_lost_speech_in_a_long_recording():
    ndr = [0.9, 0.0, 0.7, 0.2, 0.1, 0.3]
    active = [True, False, True, False, False, False]
    readings = np.rec.fromarrays([ndr, [True] * 6, active], names="ndr,ready,active")
    assert lowest(readings, "ndr", np.array([0, 3])).tolist() == [0.7, 0.1]
