"""`nashfair export`: a stored rule in, SQL out."""

import io
import sys
from argparse import Namespace

from nashfair.commands.printing import say
from nashfair.deploy.frozen import load_rule
from nashfair.errors import InputError
from nashfair.tables.writing import write_file


def export(given: Namespace) -> None:
    sql = load_rule(given.rule).export(dialect=given.dialect, table=given.table)
    if (output := given.output) is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # or a label could turn into escapes
            sys.stdout.reconfigure(encoding="utf-8")
        say(sql)
    elif output.exists() and output.samefile(given.rule):
        raise InputError(f"{output} is the rule, and would be lost. Give -o another name.")
    else:
        try:
            write_file(f"{sql}\n".encode(), output)
        except OSError as error:
            raise InputError(f"{output} cannot be written: {error.strerror}.") from None
