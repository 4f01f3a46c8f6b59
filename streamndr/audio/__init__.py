"""Where live audio comes from: files, pipes, sound devices, and rigs that put a system under test.

Start at `blocks.py`, which has what flows. `sources.py` opens a source, and `session.py` runs it through a monitor.
"""
