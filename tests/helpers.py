"""Running the real workflow in a folder of a test's own."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

ROOT = Path(__file__).parents[1]
DEFAULTS = yaml.safe_load((ROOT / "config/config.yaml").read_text())

#: Every rule of `all`, on less work.
SMALL = {
    "simulation": {"replicates": 30},
    "evidence": {
        "splits": 4,
        "tradeoff": {"institution_weights": [0.2, 1], "strengths": [1]},
        "bargaining": {
            "populations": 20,
            "institution_weights": [0.4, 1],
            "markups": [0.02],
            "cutoffs": [-0.2],
            "steps": 20,
            "worlds": {
                name: None
                for name in DEFAULTS["evidence"]["bargaining"]["worlds"]
                if name != "rival"
            },
        },
    },
    "controls": None,
    "variants": {name: None for name in DEFAULTS["variants"] if name != "strength_1"},
}


class Project:
    def __init__(self, folder, root=ROOT, env=None, **config):
        self.folder, self.root, self.env = folder, root, env
        self.config = {"data_sources": [], **config}
        folder.mkdir(exist_ok=True)

    def copy(self, folder, without=()):
        """The project in another folder, less the files and folders whose names match `without`.

        Files keep their times, so a run there does only what is missing or has changed.
        """
        left_out = shutil.ignore_patterns(*without)
        shutil.copytree(self.folder, folder, symlinks=True, ignore=left_out, dirs_exist_ok=True)
        return Project(folder, self.root, self.env, **self.config)

    def command(self, *arguments, cores=4, **config):
        file = self.folder / "test-config.yaml"
        file.write_text(yaml.safe_dump(overlaid(self.config, config), sort_keys=False))
        snakemake = [sys.executable, "-m", "snakemake", "--snakefile", self.root / "Snakefile"]
        return [*snakemake, *arguments, "--cores", str(cores), "--configfile", file]

    def run(self, *arguments, succeeds=True, **config):
        """What the run prints."""
        return run(self.command(*arguments, **config), self.folder, succeeds, self.env)

    def planned(self, *targets, **config):
        """The rules that a run would execute."""
        printed = self.run(*targets, "--dry-run", **config)
        return set(re.findall(r"^(?:local)?rule (\w+):", printed, re.MULTILINE))

    def table(self, path):
        return pd.read_csv(self.folder / "results" / path)

    def tables(self):
        """The bytes of every result table."""
        results = self.folder / "results"
        return {
            str(path.relative_to(results)): path.read_bytes() for path in results.rglob("*.csv")
        }


def slow(*values):
    """Parameters that are left to the slow tests."""
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def overlaid(config, changes):
    """A deep merge that keeps the nulls, which remove the workflow's defaults."""
    both = (key for key in changes if all(isinstance(c.get(key), dict) for c in (config, changes)))
    return config | changes | {key: overlaid(config[key], changes[key]) for key in both}


def run(command, folder, succeeds=True, env=None):
    done = subprocess.run(
        command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
    return done.stdout
