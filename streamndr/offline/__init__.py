"""Whole signals: runs the monitor's own stages over two recordings, as often as their measures need."""
