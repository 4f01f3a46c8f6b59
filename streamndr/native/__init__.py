"""The only package that knows LLVM and Numba's internals: decorators, vectors, state memory and the cache."""
