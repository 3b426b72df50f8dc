"""`nashfair report`: the workflow for one file's studies, with its progress and nothing else."""

import os
import re
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from nashfair.errors import ERRORS_FILE, InputError

#: Snakemake's count of its steps, the jobs' own counts, and our warnings.
_PROGRESS = re.compile(r"\d+ of \d+ steps \(.*\) done|[\w ]+: \d+ of \d+ done|Warning: .*")


def report(config: Path, snakefile: Path, options: Sequence[str]) -> None:
    folders = [Path("results/studies", name) for name in _studies(config)]
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(snakefile)]
    command += [(folder / "report.html").as_posix() for folder in folders]
    command += ["--configfile", str(config), "--cores", "all"]
    print(f"Building the studies of {config} ...", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        errors, last = Path(scratch, "errors.txt"), deque[str](maxlen=40)
        with subprocess.Popen(
            [*command, "--rerun-incomplete", *options],
            env=os.environ | {ERRORS_FILE: str(errors)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            for line in process.stdout or ():
                last.append(line)
                if _PROGRESS.fullmatch(line.strip()):
                    print(f"  {line.strip()}", file=sys.stderr)
        if process.returncode:
            known = errors.read_text("utf-8") if errors.exists() else ""
            raise InputError(known or f"Snakemake stopped. Its last lines:\n{''.join(last)}")
    for folder in folders:
        print(folder / "report.html")


def _studies(config: Path) -> list[str]:
    try:
        given: Any = yaml.safe_load(config.read_bytes())
    except OSError as error:
        raise InputError(f"{config} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{config} is not valid YAML. Correct it:\n{error}") from None
    studies = given.get("studies") if isinstance(given, dict) else None
    if not (isinstance(studies, dict) and any(studies.values())):
        raise InputError(f"{config} has no study. Describe one under `studies`, with a name.")
    for name, study in studies.items():
        for key in ("table", "test", "apply_to") if isinstance(study, dict) else ():
            path = study.get(key)
            # The workflow itself makes the public tables under results/data/.
            theirs = isinstance(path, str) and not path.startswith("results/data/")
            if theirs and not Path(path).expanduser().is_file():
                raise InputError(
                    f"`studies.{name}.{key}`: there is no file {path}. Paths start from the "
                    "folder that you run in."
                )
    return [str(name) for name, study in studies.items() if study]
