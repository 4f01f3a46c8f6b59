"""`streamndr export`: the kernel's own machine code as a C library, with a header and a little glue."""
