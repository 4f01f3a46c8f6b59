"""Finding and following the delay. docs/alignment.md explains the method and its thresholds."""
