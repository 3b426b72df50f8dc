import re

import pytest

from helpers import ROOT

LAYERS = "tables scores welfare policies simulation studies evidence figures pages".split()


@pytest.mark.parametrize("layer", LAYERS)
def test_nothing_imports_from_further_down_the_line(layer):
    source = "".join(path.read_text() for path in (ROOT / "src/nashfair" / layer).glob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) (?:nashfair\.)?(\w+)", source, re.MULTILINE))
    assert imported
    assert not imported & {*LAYERS[LAYERS.index(layer) + 1 :], "snakemake", "support"}
