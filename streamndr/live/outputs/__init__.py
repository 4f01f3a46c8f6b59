"""What a live run writes: lines of readings, the log and the recording."""
