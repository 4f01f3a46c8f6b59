"""What a live run writes: standard output, the log, the recording, clips and metrics. Start at `output.py`."""
