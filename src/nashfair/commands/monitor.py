"""`nashfair monitor`: a stored rule and its log in, findings out."""

import re
import sys
from argparse import Namespace
from dataclasses import fields

from nashfair.commands.printing import filled, say
from nashfair.deploy.frozen import load_rule
from nashfair.deploy.log import Reading, read_log
from nashfair.deploy.monitoring import monitor
from nashfair.errors import InputError
from nashfair.messages import Message
from nashfair.report.monitor import Account
from nashfair.tables.reading import sha256
from nashfair.tables.writing import write_files

#: The exit status if a limit is broken. Bad input has 1, and a wrong option 2.
BROKEN = 3
_OPTIONS = [each.name for each in fields(Reading)]


def watch(given: Namespace) -> int:
    """The exit status. Findings go to standard output, and notes on the log to standard error."""
    table, report = given.output / "monitor.csv", given.output / "report.html"
    if table.exists() and given.log.exists() and table.samefile(given.log):
        raise InputError(f"{table} is the log, and would be lost. Give -o another folder.")
    rule, options = load_rule(given.rule), {k: v for k, v in vars(given).items() if k in _OPTIONS}
    options |= {
        "dates": dict(options.get("dates", ())),
        "missing": _missing(options.get("missing")),
    }
    try:
        found = monitor(rule, read_log(rule, given.log, Reading(**options)))
    except InputError as error:
        raise InputError(_with_options(str(error))) from None
    messages = [
        Message(level, _with_options(text).replace(str(given.log), given.log.name))
        for level, text in found.messages
    ]
    account = Account(found._replace(messages=messages), given.log.name)
    checksums = {path.name: sha256(path) for path in (given.rule, given.log)}
    config = {"method": rule.method, "seed": rule.seed} | {k: v for k, v in options.items() if v}
    try:
        write_files({table: found.table, report: account.page(checksums, config).encode()})
    except OSError as error:
        raise InputError(f"{given.output} cannot be written to: {error.strerror}.") from None
    for message in messages:
        print(message, file=sys.stderr)
    paragraphs = [filled(f"{account.headline}. {account.scope}")]
    for finding in account.findings:
        lines = (filled(text, indent="  ") for text in (*finding.sentences, *finding.steps))
        paragraphs.append("\n".join([filled(f"{finding.title} ({finding.tag.text})"), *lines]))
    say("\n\n".join([*paragraphs, str(report)]))
    return BROKEN if found.broken else 0


def _missing(given: list[str] | None) -> list[str] | dict[str, list[str]]:
    if not any("=" in each for each in given or ()):
        return given or []
    by_column = dict[str, list[str]]()
    for column, equals, label in (each.partition("=") for each in given or ()):
        if not equals:
            raise InputError(f"Give --missing a column for each label or for none: {column!r}.")
        by_column.setdefault(column, []).append(label)
    return by_column


def _with_options(text: str) -> str:
    """
    >>> _with_options('Set `dates: {day: "%d/%m/%Y"}`, or `decimal: ","` in the study.')
    'Set `--dates day="%d/%m/%Y"`, or `--decimal ","`.'
    """
    text = re.sub(r"`(missing|dates): \{(.+?): \[?(.+?)\]?\}`", r"`--\1 \2=\3`", text)
    text = re.sub(r"(?<=`) in the study\b| \(`apply_to_sheet`.*?\)", "", text)
    return re.sub(f"`({'|'.join(_OPTIONS)})(?::(?= )|(?=`))", r"`--\1", text)
