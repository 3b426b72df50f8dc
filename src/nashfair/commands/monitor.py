"""`nashfair monitor`: a stored rule and its log in, findings out."""

import sys
from argparse import Namespace

from nashfair.commands.printing import say
from nashfair.deploy.frozen import load_rule
from nashfair.deploy.log import read_log
from nashfair.deploy.monitoring import monitor
from nashfair.errors import InputError
from nashfair.report.monitor import findings, page
from nashfair.tables.reading import sha256
from nashfair.tables.writing import write_files

#: The exit status if a limit is broken. Bad input has 1, and a wrong option 2.
BROKEN = 3


def watch(given: Namespace) -> int:
    """The exit status. Findings go to standard output, and notes on the log to standard error."""
    table, report = given.output / "monitor.csv", given.output / "report.html"
    if table.exists() and given.log.exists() and table.samefile(given.log):
        raise InputError(f"{table} is the log, and would be lost. Give -o another folder.")
    rule = load_rule(given.rule)
    found = monitor(
        rule, read_log(rule, given.log, given.by, given.decision, given.sheet, given.encoding)
    )
    checksums = {path.name: sha256(path) for path in (given.rule, given.log)}
    config = {"method": rule.method, "seed": rule.seed, "by": given.by}
    html = page(found, given.log.name, checksums, config)
    try:
        write_files({table: found.table, report: html.encode()})
    except OSError as error:
        raise InputError(f"{given.output} cannot be written to: {error.strerror}.") from None
    for message in found.messages:
        print(message, file=sys.stderr)
    say("\n".join(map(str, (*findings(found), report))))
    return BROKEN if found.broken else 0
