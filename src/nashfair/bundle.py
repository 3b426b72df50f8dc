"""Where the workflow's own files are."""

from pathlib import Path

#: `nashfair report` writes this after a study's results, so that the workflow does not take those
#: for its own.
OVERWRITTEN = "results/work/main/studies/{study}/overwritten"


def workflow_root() -> Path:
    """The folder of the Snakefile: inside an installed package, or above a checkout's src/."""
    package = Path(__file__).parent
    return package / "_bundle" if (package / "_bundle").is_dir() else package.parents[1]
