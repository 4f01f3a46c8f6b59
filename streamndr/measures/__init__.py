"""The measures, one family to a file. The catalogue says which family computes each."""
