"""A study's files and DataFrames, each read once."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from nashfair.cases.reader import TableReader
from nashfair.cases.record import Read
from nashfair.config.checking import Keys
from nashfair.config.description import Description
from nashfair.config.loading import Entry
from nashfair.errors import InputError
from nashfair.tables.reading import read_table, sha256
from nashfair.tables.source import Source
from nashfair.tables.table import Table

#: For each key that can hold a DataFrame, the name that stands in for a file's.
_FRAMES = {"table": "The DataFrame", "test": "The test DataFrame", "apply_to": "The new DataFrame"}


@dataclass(frozen=True, eq=False)
class Sources:
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    _tables: dict[str, Table] = field(default_factory=dict)
    #: Of each file as it was when it was read, since the report may be written much later.
    _checksums: dict[str, str] = field(default_factory=dict)

    def taking(self, keys: Keys) -> tuple["Sources", Keys]:
        """These sources with the DataFrames among the keys, and the keys with names for them."""
        given = {key: keys[key] for key in _FRAMES if isinstance(keys.get(key), pd.DataFrame)}
        frames = {_FRAMES[key]: frame.copy(deep=False) for key, frame in given.items()}
        sources = Sources(self.frames | frames) if frames else self
        return sources, keys | {key: _FRAMES[key] for key in given}

    def require(self, entry: Entry) -> None:
        for each in (entry, *entry.scenarios.values()):
            for key, path in each.description.files.items():
                if path not in self.frames and not Path(path).is_file():
                    raise InputError(
                        f"`{each.above}{key}`: there is no file {path}. Paths start from the "
                        "folder that you run in."
                    )

    def reader(self, study: Description) -> Read:
        """Reads a table with all the columns that the study uses, and keeps its cells."""
        used = study.used_columns.wanted | study.valuation.wanted | study.audit_columns.wanted
        used |= study.requirements.wanted

        def read(source: Source, wanted: Collection[str]) -> Table:
            key, needed = repr(replace(source, formats={})), source.origins(used)
            table = self._tables.get(key)
            if table is None or any(map(table.has, needed - table.wanted)):
                table = self._tables[key] = read_table(source, used, self.frames.get(source.path))
                self._record(source.path)
            narrowed = frozenset(source.origins(wanted))
            return replace(table, source=source, wanted=narrowed, messages=list(table.messages))

        return read

    def new_cases(self, study: Description, reader: TableReader) -> Table:
        path = study.files["apply_to"]
        if path in self.frames:
            return reader.table_of(self.frames[path])
        self._record(path)
        return reader.table(path, study.apply_to_sheet)

    def checksums(self, study: Description) -> dict[str, str]:
        files = (path for path in study.files.values() if path not in self.frames)
        return {path: self._checksums.get(path) or sha256(path) for path in files}

    def _record(self, path: str) -> None:
        if path not in self.frames:
            self._checksums[path] = sha256(path)
