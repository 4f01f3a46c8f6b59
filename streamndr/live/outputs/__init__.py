"""What a live run writes: the log, the recording, clips and metrics. Start at `output.py`."""
