"""`nashfair audit`: a table of decisions in, findings out, with no config."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from nashfair.commands.options import missing_labels, with_options
from nashfair.commands.printing import filled, say
from nashfair.errors import InputError
from nashfair.messages import texts
from nashfair.report.audit import Audited
from nashfair.study.study import Study
from nashfair.tables.writing import set_aside, write_files

#: The options that are a study's keys as they stand.
_PLAIN = """groups compare unknown within count weight person where missing sheet encoding decimal
small_group controls categorical terms id""".split()
_PAIRED = ("reference", "columns", "dates")
#: By a study's key, the option that sets it.
_OPTIONS = {key: f"--{key.replace('_', '-')}" for key in (*_PLAIN, *_PAIRED)} | {
    "estimated": "--estimated",
    "decision": "--decision",
    "decision.granted": "--granted",
    "decision.refused": "--refused",
    "outcome": "--outcome",
    "outcome.good": "--good",
    "outcome.bad": "--bad",
    "table": "TABLE",
}
_with_options = partial(with_options, _OPTIONS)
#: The tables that only some audits have, each with the start of its header.
_FURTHER = {
    "terms": b"term,attribute,group,",
    "pairs": b"attribute,group,reference_group,refused_id",
}


def audit(given: Namespace) -> None:
    """It writes the page and its tables, and touches no file of the user's."""
    asked = {"audit": True, "terms": given.terms, "pairs": given.controls and given.groups}
    paths = {name: given.output / f"{name}.csv" for name in asked}
    page, tables = given.output / "report.html", {paths[k]: k for k in asked if asked[k]}
    for table in tables:
        if table.exists() and given.table.exists() and table.samefile(given.table):
            raise InputError(f"{table} is the input, and would be lost. Give -o another folder.")
    try:
        study = Study(given.table, name=given.table.name, **_keys(given))
        results = {table: getattr(study, name) for table, name in tables.items()}
        write_files(results | {page: study.html(reword=_with_options).encode()})
        set_aside(paths[k] for k in _FURTHER if not asked[k] and _starts(paths[k], _FURTHER[k]))
    except InputError as error:
        raise InputError(_with_options(str(error))) from None
    except OSError as error:
        raise InputError(f"{given.output} cannot be written: {error.strerror}.") from None
    for level in ("warning", "caution"):
        for text in texts(study.messages, level):
            print(filled(f"{level.capitalize()}: {_with_options(text)}"), file=sys.stderr)
    say("\n\n".join((*_findings(study.audited), "\n".join(map(str, (page, *tables))))))


def _starts(path: Path, header: bytes) -> bool:
    """Whether it is an earlier audit's table, which would pass for this one's."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(header)) == header


def _keys(given: Namespace) -> dict[str, Any]:
    """An option that is not given is None, which leaves its key out."""
    keys = {key: getattr(given, key) for key in _PLAIN}
    keys["decision"] = {
        "column": given.decision,
        "granted": given.granted,
        "refused": given.refused,
    }
    keys |= {key: dict(getattr(given, key)) for key in _PAIRED}
    keys["estimated"] = dict(_probabilities(*each) for each in given.estimated or ())
    if len(keys["estimated"]) < len(given.estimated or ()):
        raise InputError("Give --estimated each name once, with all of its groups after it.")
    keys["missing"] = given.missing and missing_labels(given.missing)
    if given.outcome or given.good or given.bad:
        if not (given.outcome and given.good):
            raise InputError("Error rates need both --outcome COLUMN and --good LABEL.")
        keys["outcome"] = {"column": given.outcome, "good": given.good, "bad": given.bad}
    return keys


def _probabilities(name: str, *given: str) -> tuple[str, dict[str, str]]:
    columns = dict(each.partition("=")[::2] for each in given)
    each_once = 0 < len(columns) == len(given)
    if "=" in name or not (each_once and all(columns) and all(columns.values())):
        raise InputError(
            "Give --estimated a name, and then each group once with its column: "
            "--estimated race White=p_white Black=p_black."
        )
    return name, columns


def _findings(audited: Audited) -> Iterator[str]:
    for part in audited.parts:
        yield from map(filled, (part.headline, part.scope, *part.error_gaps))
        for gap in part.told:
            found = [gap.overall.finding]
            found += [f"{gap.alike.finding} among like cases"] if gap.alike else []
            title = "; ".join(each for each in found if not each.startswith("none"))
            yield (
                filled(f"{gap.row['title']} ({title})") + "\n" + filled(gap.account, indent="  ")
            )
        yield from map(filled, (*part.of_terms, *part.remarks))
    yield filled(
        "Four-fifths is a rule of thumb that lenders borrow from US employment guidelines. A ratio "
        "under it is evidence of adverse impact, not a verdict of law."
    )
