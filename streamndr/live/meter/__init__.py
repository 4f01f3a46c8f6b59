"""The terminal meter, as lines of styled text that `screen.py` draws. Start at `layout.py`."""
