"""Speed against peers, and memory at scale. See docs/performance.md."""

import os

# Before NumPy is imported, so that every contestant gets one thread.
for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
