"""Finding and following the delay. docs/alignment.md explains the method.

- `fingerprints`, `path` and `search` are the coarse search, in whole hops.
- `waveforms`, `probe` and `echoes` are the fine one. Each measurement of the delay is a *sighting*.
- `aligner` decides what to believe. `legs` and `tracker` turn that into the *course*, a delay for each hop. A *leg*
  runs from one step of the delay to the next.
- `walk` and `insertion` read the streams along the course. To *mend* is to score frames again once it was corrected.
- `log` and `replay` carry the course over to a second pass.
"""
