"""`nashfair audit`: a table of decisions in, findings out, with no config."""

import re
import shutil
import sys
import textwrap
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from nashfair.commands.printing import say
from nashfair.errors import InputError
from nashfair.messages import texts
from nashfair.report.audit import Audited
from nashfair.study.study import Study
from nashfair.tables.writing import write_files

#: The options that are a study's keys as they stand.
_PLAIN = """groups compare unknown within count weight person where missing sheet encoding decimal
small_group""".split()
#: By a study's key, the option that sets it.
_OPTIONS = {key: f"--{key.replace('_', '-')}" for key in (*_PLAIN, "reference", "decision")} | {
    "decision.granted": "--granted",
    "decision.refused": "--refused",
    "outcome": "--outcome",
    "outcome.good": "--good",
    "outcome.bad": "--bad",
    "columns": "--columns",
    "table": "TABLE",
}


def audit(given: Namespace) -> None:
    """It writes two files, and touches nothing else in the folder."""
    table, page = given.output / "audit.csv", given.output / "report.html"
    if table.exists() and given.table.exists() and table.samefile(given.table):
        raise InputError(f"{table} is the input, and would be lost. Give -o another folder.")
    try:
        study = Study(given.table, name=given.table.name, **_keys(given))
        write_files({table: study.audit, page: study.html().encode()})
    except InputError as error:
        raise InputError(_with_options(str(error))) from None
    except OSError as error:
        raise InputError(f"{given.output} cannot be written: {error.strerror}.") from None
    for level in ("warning", "caution"):
        for text in texts(study.messages, level):
            print(_filled(f"{level.capitalize()}: {_with_options(text)}"), file=sys.stderr)
    say("\n\n".join((*_findings(study.audited), f"{page}\n{table}")))


def _keys(given: Namespace) -> dict[str, Any]:
    """An option that is not given is None, which leaves its key out."""
    keys = {key: getattr(given, key) for key in _PLAIN}
    keys["decision"] = {
        "column": given.decision,
        "granted": given.granted,
        "refused": given.refused,
    }
    keys |= {key: dict(getattr(given, key)) for key in ("reference", "columns")}
    if any("=" in each for each in given.missing or ()):
        keys["missing"] = {}
        for column, equals, label in (each.partition("=") for each in given.missing):
            if not equals:
                raise InputError(f"Give --missing a column for each label or for none: {column!r}.")
            keys["missing"].setdefault(column, []).append(label)
    if given.outcome or given.good or given.bad:
        if not (given.outcome and given.good):
            raise InputError("Error rates need both --outcome COLUMN and --good LABEL.")
        keys["outcome"] = {"column": given.outcome, "good": given.good, "bad": given.bad}
    return keys


def _with_options(text: str) -> str:
    """
    >>> _with_options("List it under `decision.refused`, or widen `where: age > 3`.")
    'List it under `--refused`, or widen `--where age > 3`.'
    """
    text = re.sub(r"`missing: \{(.+?): \[(.+?)\]\}`", r"`--missing \1=\2`", text)
    keys = "|".join(map(re.escape, _OPTIONS))
    return re.sub(f"`({keys})(?::(?= )|(?=`))", lambda found: f"`{_OPTIONS[found[1]]}", text)


def _findings(audited: Audited) -> Iterator[str]:
    for part in audited.parts:
        yield _filled(f"{part.headline} {part.scope}")
        for name, finding, text in part.told:
            yield _filled(f"{name} ({finding})") + "\n" + _filled(text, indent="  ")
        yield from map(_filled, (*part.remarks, *part.error_gaps))
    yield _filled("A ratio under four-fifths is evidence of adverse impact, not a verdict of law.")


def _filled(text: str, indent: str = "") -> str:
    """In lines if a person reads it. A label's control characters do not reach the terminal."""
    text = indent + "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
    if not sys.stdout.isatty():
        return text
    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.fill(text, width, subsequent_indent=indent)
