import re

import pytest

from helpers import ROOT

LAYERS = "tables scores welfare policies simulation studies evidence figures pages commands".split()
STAGES = [f"studies.{stage}" for stage in ("read", "fit", "judge", "decide")]


@pytest.mark.parametrize(
    ("layer", "later"),
    [(name, line[k + 1 :]) for line in (LAYERS, STAGES) for k, name in enumerate(line)],
)
def test_nothing_imports_from_further_down_the_line(layer, later):
    folder = ROOT / "src/nashfair" / layer.replace(".", "/")
    source = "".join(path.read_text() for path in folder.rglob("*.py"))
    imported = re.findall(r"^\s*(?:from|import) (?:nashfair\.)?([\w.]+)", source, re.MULTILINE)
    assert imported
    assert not [name for name in imported if name.startswith((*later, "snakemake", "support"))]
