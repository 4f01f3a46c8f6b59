"""The compiled push: it wires the stages together, and has the entry points that Python and C call."""
