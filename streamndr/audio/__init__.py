"""Where live audio comes from: files, pipes, sound devices, and rigs that put a system under test."""
