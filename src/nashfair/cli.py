"""The command `nashfair`: Snakemake with the packaged workflow, in the current folder."""

import sys
from pathlib import Path


def workflow_root() -> Path:
    """The folder of the Snakefile: inside an installed package, or above a checkout's src/."""
    package = Path(__file__).parent
    return package / "_bundle" if (package / "_bundle").is_dir() else package.parents[1]


def main() -> None:
    from snakemake import cli  # slow to import

    cli.main(["--snakefile", str(workflow_root() / "Snakefile"), *sys.argv[1:]])
