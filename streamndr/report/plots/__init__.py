"""What `--plot` draws, in a file for each command."""
