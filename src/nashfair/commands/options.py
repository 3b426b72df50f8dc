"""Between a command's options and the keys of a study that they stand for."""

import re
from collections.abc import Mapping

from nashfair.errors import InputError

#: What a message says for those who have a config.
_OF_A_CONFIG = (
    r"^Cannot use the study:\s*|\nconfig/README.md .*|(?<=`) in the study\b"
    r"| \((?:for new cases, |`apply_to_sheet`).*?\)"
)


def missing_labels(given: list[str]) -> list[str] | dict[str, list[str]]:
    if not any("=" in each for each in given):
        return given
    by_column = dict[str, list[str]]()
    for column, equals, label in (each.partition("=") for each in given):
        if not equals:
            raise InputError(f"Give --missing a column for each label or for none: {column!r}.")
        by_column.setdefault(column, []).append(label)
    return by_column


def with_options(options: Mapping[str, str], text: str) -> str:
    """A message, with the option in place of each key that it advises.

    >>> with_options({"where": "--where"}, "Widen `where: age > 3` in the study.")
    'Widen `--where age > 3`.'
    >>> with_options({}, 'Set `dates: {day: "%d/%m/%Y"}`, or correct `dates.day`.')
    'Set `--dates day="%d/%m/%Y"`, or correct `--dates day`.'
    """
    text = re.sub(r"`(missing|dates): \{(.+?): \[?(.+?)\]?\}`", r"`--\1 \2=\3`", text)
    text = re.sub(_OF_A_CONFIG, "", text)
    text = re.sub(r"`(columns|dates)\." if "columns" in options else r"`(dates)\.", r"`--\1 ", text)
    return re.sub(r"`([\w.]+)(?::(?= )|(?=`))", lambda k: _option(options, k), text)


def _option(options: Mapping[str, str], key: re.Match[str]) -> str:
    return f"`{options[key[1]]}" if key[1] in options else key[0]
