"""`nashfair report`: every study of one config file."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from tqdm import tqdm

from nashfair.bundle import OVERWRITTEN, workflow_root
from nashfair.config.description import RESULTS
from nashfair.config.loading import Entry, read_config, resolved
from nashfair.errors import InputError
from nashfair.messages import texts
from nashfair.study.study import Study
from nashfair.tables.writing import write_file

#: The workflow makes the public tables here.
_PUBLIC = Path("results/data")
#: It keeps a folder for each study here.
_STUDIES = Path("results/studies")


def report(file: Path, output: Path | None, cores: int, options: Sequence[str]) -> None:
    """Print the path of each report that is written. Any `options` are Snakemake's."""
    if output and options:
        raise InputError(
            f"-o can't go with {options[0]}, which is taken for an option of Snakemake. The "
            f"workflow always writes to {_STUDIES}/NAME. Leave out one of the two."
        )
    given = read_config(file)
    studies = given.get("studies")
    if not (isinstance(studies, dict) and any(studies.values())):
        raise InputError(f"{file} has no study. Describe one under `studies`, with a name.")
    config = resolved(given)
    entries = [Entry.of(config, str(name)) for name, study in studies.items() if study]
    files = {Path(path) for entry in entries for path in entry.files}
    folders = [(output or _STUDIES) / entry.name for entry in entries]
    if output and len(entries) == 1:
        folders = [output]
    for entry, folder in zip(entries, folders, strict=True):
        _require_no_input_in(folder, [file, *map(Path, entry.files)])
    reports = [folder / "report.html" for folder in folders]
    if options:
        before = _times(reports)
        _snakemake(reports, file, cores, options)
        for path, _ in sorted(_times(reports) - before):
            print(path)
        return
    if public := sorted(path for path in files if path.parent == _PUBLIC and not path.exists()):
        _snakemake(public, file, cores, ["--quiet", "all"])
    for entry, path in zip(entries, reports, strict=True):
        study = Study.from_entry(entry)
        try:
            study.save(path.parent, cores=cores, progress=partial(_show, entry.name))
        except OSError as error:
            raise InputError(f"{path.parent} cannot be written: {error.strerror}.") from None
        folder = path.parent.resolve() if output else _STUDIES.resolve() / entry.name
        if folder.parent == _STUDIES.resolve():
            write_file(str(time.time_ns()).encode(), OVERWRITTEN.format(study=folder.name))
        for text in texts(study.messages, "warning"):
            print(f"Warning: {text}", file=sys.stderr)
        print(path)


def _require_no_input_in(folder: Path, inputs: Sequence[Path]) -> None:
    """A file with a result's name is replaced, or moved aside."""
    for result in filter(os.path.exists, (folder / name for name in RESULTS)):
        if any(path.exists() and path.samefile(result) for path in inputs):
            raise InputError(f"{result} is an input, and would be lost. Give -o another folder.")


def _show(name: str, steps: Iterator[str], total: int) -> None:
    """A bar on a terminal, and a line for each step elsewhere."""
    tqdm.monitor_interval = 0  # no thread, since the work forks
    with tqdm(steps, name, total, leave=False, disable=None, unit="step") as bar:
        for done, step in enumerate(bar, start=1):
            if bar.disable:
                print(f"{name}: {done} of {total} steps done ({step})", file=sys.stderr)


def _snakemake(targets: Sequence[Path], file: Path, cores: int, options: Sequence[str]) -> None:
    command = [sys.executable, "-m", "snakemake", *(path.as_posix() for path in targets)]
    command += ["--snakefile", str(workflow_root() / "Snakefile"), "--configfile", str(file)]
    command += ["--cores", str(cores), "--rerun-incomplete", *options]
    if status := subprocess.run(command, stdout=sys.stderr.fileno()).returncode:
        sys.exit(status)


def _times(paths: Sequence[Path]) -> set[tuple[Path, int]]:
    return {(path, path.stat().st_mtime_ns) for path in paths if path.exists()}
