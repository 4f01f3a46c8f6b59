"""What `watch` and `demo` write as they run, and when they end. Start at `run.py`."""
