"""Whole signals: runs the monitor's own stages over two signals, as often as their measures need."""
