"""`nashfair monitor`: a stored rule and its log in, findings out."""

import sys
from argparse import Namespace
from dataclasses import fields
from functools import partial

from nashfair.commands.options import missing_labels, with_options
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
_OPTIONS = {each.name: f"--{each.name}" for each in fields(Reading)}
_with_options = partial(with_options, _OPTIONS)


def watch(given: Namespace) -> int:
    """The exit status. Findings go to standard output, and notes on the log to standard error."""
    table, report = given.output / "monitor.csv", given.output / "report.html"
    if table.exists() and given.log.exists() and table.samefile(given.log):
        raise InputError(f"{table} is the log, and would be lost. Give -o another folder.")
    rule, options = load_rule(given.rule), {k: v for k, v in vars(given).items() if k in _OPTIONS}
    options |= {
        "dates": dict(options.get("dates", ())),
        "missing": missing_labels(options.get("missing") or []),
    }
    try:
        found = monitor(rule, read_log(rule, given.log, Reading(**options)))
    except InputError as error:
        raise InputError(_with_options(str(error))) from None
    messages = [Message(level, _with_options(text)) for level, text in found.messages]
    account = Account(found._replace(messages=messages), given.log.name)
    checksums = {str(path): sha256(path) for path in (given.rule, given.log)}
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
