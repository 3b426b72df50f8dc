"""./run --with bench python -m benchmarks [speed] [scale]"""

import argparse
import os
from importlib import import_module

PARTS = ["speed", "scale"]

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("parts", nargs="*", help="speed, scale, or nothing for both")
parser.add_argument("--data-source", default="package", choices=["package", "publisher"])
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS):
    parser.error(f"unknown part: {', '.join(unknown)}")

# Before NumPy is imported, so that every contestant gets one thread.
for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

for part in options.parts or PARTS:
    import_module(f"benchmarks.{part}").main(options)
