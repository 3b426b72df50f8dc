"""./run --with bench python -m benchmarks [PART or ROW ...]"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import auditing, deciding, histories, holding, reweighting, scale
from nashfair.bundle import workflow_root
from nashfair.paper.checksums import CHECKSUMS
from nashfair.paper.downloads import Sources, fetch

PARTS = {
    "scale": ["workflow", "populations", "study", "report"],
    "decide": ["decide"],
    "audit": ["audit"],
    "holding": ["holding"],
    "histories": ["histories"],
    "reweighting": ["reweighted", "reweighted_holding"],
    "speed": """nwp fairlearn balanced pleiss metrics programme optimal groups more_groups
    safest confidence simulation""".split(),
}
NEED_DATA = {"workflow", "populations", "simulation", "holding", "reweighted_holding", "histories"}

known = "; ".join(f"{part}: {', '.join(rows)}" for part, rows in PARTS.items())
parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("names", nargs="*", help=f"parts or their rows, or nothing for all ({known})")
chosen = {row for name in parser.parse_args().names or PARTS for row in PARTS.get(name, [name])}
if unknown := chosen.difference(*PARTS.values()):
    parser.error(f"unknown part or row: {', '.join(sorted(unknown))}. Choose from {known}")

with tempfile.TemporaryDirectory() as data:
    if chosen & NEED_DATA:
        sources = Sources(str(workflow_root() / "data"), ["package"], "its publisher", timeout=60)
        for name in CHECKSUMS:
            fetch(Path(data, name), sources)
    # This part first, since a child process's peak memory is never below its parent's.
    if rows := [row for row in PARTS["scale"] if row in chosen]:
        scale.main(Path(data), rows)
    if "decide" in chosen:
        deciding.main()
    if "audit" in chosen:
        auditing.main()
    if "holding" in chosen:
        holding.main(Path(data))
    if "histories" in chosen:
        histories.main(Path(data))
    reweighting.main(Path(data), [row for row in PARTS["reweighting"] if row in chosen])
    if rows := [row for row in PARTS["speed"] if row in chosen]:
        from benchmarks import speed

        speed.main(Path(data), rows)
