"""Data flows one way through the library."""

import ast
from graphlib import TopologicalSorter

import pytest

from helpers import ROOT

LAYERS = """tables scores welfare rules estimators simulation measures cases deploy display report
config study paper commands""".split()
SOURCE = ROOT / "src"
MODULES = {
    ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(SOURCE.rglob("*.py"))
}


def imported(source):
    """The full names of what is imported anywhere: in functions, and for type checkers too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


IMPORTS = {name: set(imported(path.read_text())) for name, path in MODULES.items()}


def test_a_module_is_seen_however_it_is_imported():
    source = "from nashfair.rules import lots\ndef f():\n    from nashfair import study, Limits"
    assert set(imported(source)) == {"nashfair.rules.lots", "nashfair.study", "nashfair"}


def test_every_folder_is_a_layer():
    folders = {path.parent.name for path in SOURCE.glob("nashfair/*/__init__.py")}
    assert folders == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_nothing_imports_from_further_down_the_line(layer):
    later = [f"nashfair.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :]]
    later += ["support.", *["snakemake."] * (layer != "commands")]
    own = (names for name, names in IMPORTS.items() if name.startswith(f"nashfair.{layer}."))
    found = set().union(*own)
    assert found
    assert not [name for name in found if f"{name}.".startswith(tuple(later))]


def test_there_is_no_import_cycle():
    TopologicalSorter(IMPORTS).prepare()  # raises CycleError, which names the cycle


def test_no_private_module_of_pandas_is_used():
    private = ("pandas.core", "pandas.io.common", "pandas._", "pandas.compat")
    assert not [name for name, path in MODULES.items() if any(map(path.read_text().count, private))]
