"""Live monitoring: `session.py` runs a source through a monitor, and `run.py` hands its readings to the outputs."""
