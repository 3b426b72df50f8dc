"""./run --with bench python -m benchmarks [scale] [speed]"""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from nashfair.cli import workflow_root
from nashfair.tables.checksums import CHECKSUMS
from nashfair.tables.downloads import Sources, fetch

# In this order, since a child process's peak memory is never below its parent's.
PARTS = ["scale", "speed"]

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("parts", nargs="*", help="scale, speed, or nothing for both")
chosen = parser.parse_args().parts or PARTS
if unknown := set(chosen) - set(PARTS):
    parser.error(f"unknown part: {', '.join(unknown)}")

with tempfile.TemporaryDirectory() as data:
    sources = Sources(str(workflow_root() / "data"), ["package"], "its publisher", timeout=60)
    for name in CHECKSUMS:
        fetch(Path(data, name), sources)
    for part in sorted(set(chosen), key=PARTS.index):
        import_module(f"benchmarks.{part}").main(Path(data))
