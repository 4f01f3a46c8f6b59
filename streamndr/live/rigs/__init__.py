"""Rigs add noise to clean speech, and put it through a system under test: an enhancer or a black box."""
