"""The configs, targets and result columns of an earlier release keep working."""

import json

import pandas as pd
import pytest
import yaml

from helpers import ROOT

RELEASED = ROOT / "tests/released/format1"
TARGETS = json.loads((RELEASED / "targets.json").read_text())
#: The columns of decisions.csv that only the paper's rule has, and the guide's does not.
OF_NWP = {"weight", "nwp_11", "nwp_10", "nwp_01", "nwp_00", "u_decision", "break_even", "phi"}


def lost(results, paths):
    """The released files that are not among these results, or that lack a column."""
    return [
        path
        for path in paths
        if not (results / path).is_file()
        or (TARGETS[path] and set(TARGETS[path]) - set(pd.read_csv(results / path)) - OF_NWP)
    ]


def test_all_still_builds_each_file_with_its_columns(small):
    paths = [path for path in TARGETS if "synthetic_loans" not in path]
    assert len(paths) == 30
    assert lost(small.folder / "results", paths) == []


def test_a_study_still_builds_each_file_with_its_columns(guide, tmp_path):
    paths = [path for path in TARGETS if "synthetic_loans" in path]
    assert len(paths) == 10
    (tmp_path / "studies").mkdir()
    (tmp_path / "studies/synthetic_loans").symlink_to(guide / "results/studies/loans")
    assert lost(tmp_path, paths) == []


@pytest.mark.slow
def test_the_released_config_and_the_names_of_targets_are_accepted(project):
    config = yaml.safe_load((RELEASED / "config.yaml").read_text()) | project.config
    named = {
        "all",
        "studies",
        "figure1",
        "figure2",
        "figure3",
        "figure4",
        "sensitivity",
        "tradeoff",
    }
    assert named <= project.planned(*named, **config)
