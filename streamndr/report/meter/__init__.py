"""The terminal meter, as lines of styled text that `live/screen.py` draws. Start at `layout.py`."""
