"""Trains the network behind `ndr_estimate`. It is not part of the installed package."""
