"""Results as tables for people and records for programs, in a file for each command."""
