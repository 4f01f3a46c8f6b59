"""Streaming stages, one to a file: from two input streams to aligned spectra and band values."""
