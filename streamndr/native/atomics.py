"""Ordering between threads, for compiled code."""

from streamndr.native.tracing import builder, unrolled


@unrolled
def fence() -> None:
    """Keep earlier reads before later accesses, and earlier writes before later writes. Free on x86."""
    builder().fence("acq_rel")
