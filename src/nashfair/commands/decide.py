"""`nashfair decide`: a stored rule and a table in, decisions out."""

import io
import sys
from argparse import Namespace

from nashfair.deploy.cap import Cap
from nashfair.deploy.frozen import load_rule
from nashfair.errors import InputError
from nashfair.tables.writing import write_csv, write_csv_to


def decide(given: Namespace) -> None:
    """Nothing is written until every case is decided. Notes and warnings go to standard error."""
    if output := given.output:
        for source in (given.table, given.rule):
            if output.exists() and source.exists() and output.samefile(source):
                raise InputError(f"{output} is an input, and would be lost. Give -o another name.")
        if output.suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv", ".gz", ".zip", ".json"):
            raise InputError(f"Decisions are written as CSV. Name {output} so.")
    rule = load_rule(given.rule)
    if str(given.table) == "-":
        piped = io.BytesIO(sys.stdin.buffer.read())
        table = rule.reader.table("Standard input", None, given.encoding, piped)
    else:
        table = rule.reader.table(str(given.table), given.sheet, given.encoding)
    cap = Cap(given.max_grants, given.max_amount)
    decided = rule.decided(table, cap, refer=given.refer, pilot=given.pilot)
    try:
        if output:
            write_csv(decided.table, output)
        else:
            # Python's own stream may be unbuffered, and then ignores a write that is cut short.
            with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
                write_csv_to(decided.table, stream)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        pass
    except OSError as error:
        target = output or "Standard output"
        raise InputError(f"{target} cannot be written: {error.strerror}.") from None
    for message in decided.messages:
        print(message, file=sys.stderr)
