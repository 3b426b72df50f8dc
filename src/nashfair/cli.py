"""The command `nashfair`: Snakemake with the packaged workflow, in the current folder."""

import os
import sys
from pathlib import Path


def workflow_root() -> Path:
    """The folder of the Snakefile: inside an installed package, or above a checkout's src/."""
    package = Path(__file__).parent
    return package / "_bundle" if (package / "_bundle").is_dir() else package.parents[1]


def main() -> None:
    snakemake = [sys.executable, "-m", "snakemake", "--snakefile", workflow_root() / "Snakefile"]
    os.execv(sys.executable, [*map(str, snakemake), *sys.argv[1:]])
