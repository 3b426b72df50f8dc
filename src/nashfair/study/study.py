"""A study as one object, whose parts are worked out on first use."""

from collections.abc import Callable, Collection, Iterator
from html import escape
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self, cast

import pandas as pd

from nashfair.config.description import RESULTS
from nashfair.config.loading import Entry, plain, read_config, resolved
from nashfair.deploy.frozen import FrozenRule
from nashfair.deploy.storing import as_bytes
from nashfair.errors import InputError, suggestion
from nashfair.messages import Message
from nashfair.report.audit import Audited
from nashfair.study import page, steps
from nashfair.study.cores import rounds, run
from nashfair.study.sources import Sources
from nashfair.study.work import Step, Work
from nashfair.tables.writing import set_aside, write_file, write_files

#: Is given the names of the steps as they end, and how many there are. It must run through them.
Progress = Callable[[Iterator[str], int], object]


class _Table(Protocol):
    def __get__(self, study: "Study", kind: type) -> pd.DataFrame: ...


def _table(step: Step[[], pd.DataFrame]) -> _Table:
    file, doc = step.__name__.replace("_csv", ".csv"), step.function.__doc__
    return cast(_Table, property(lambda study: steps.table(study._work, file), doc=doc))


class Study:
    """A table of past cases: how they were decided, and what each decision rule would do.

    The arguments are the keys of a study in a config file. `table`, `test` and `apply_to` can each
    be a DataFrame or a file. The keys are checked and the cases are read at once. Every other part
    is worked out when it is first used, and kept. A table is named as its CSV file is. Without
    `utilities` no rule is fitted, and the study is an audit alone.
    """

    summary = _table(steps.summary_csv)
    metrics = _table(steps.metrics_csv)
    intervals = _table(steps.intervals_csv)
    swaps = _table(steps.swaps_csv)
    refused_risk = _table(steps.refused_risk_csv)
    screen = _table(steps.screen_csv)
    limits = _table(steps.limits_csv)
    options = _table(steps.options_csv)
    frontier = _table(steps.frontier_csv)
    values = _table(steps.values_csv)
    simulation = _table(steps.simulation_csv)
    what_if = _table(steps.what_if_csv)
    audit = _table(steps.audit_csv)
    score = _table(steps.score_csv)
    tenths = _table(steps.tenths_csv)
    scorecard = _table(steps.scorecard_csv)
    decisions = _table(steps.decisions_csv)
    reasons = _table(steps.reasons_csv)

    def __init__(
        self, table: "pd.DataFrame | str | PathLike[str]", *, name: str = "study", **keys: Any
    ) -> None:
        sources, keys = Sources().taking({"table": table, **keys})
        self.name, self._work = name, steps.read(Work(Entry.alone(name, plain(keys)), sources, {}))

    @classmethod
    def from_config(cls, path: str | PathLike[str], name: str) -> Self:
        """The study of this name in a config file. Its paths start from the current folder."""
        config = resolved(read_config(path))
        if name not in (names := config.get("studies", ())):
            raise InputError(f"{path} has no study {name!r}. {suggestion(name, names)}")
        return cls.from_entry(Entry.of(config, name))

    @classmethod
    def from_entry(cls, entry: Entry) -> Self:
        return cls.from_work(Work(entry, Sources(), {}))

    @classmethod
    def from_work(cls, work: Work) -> Self:
        study = cls.__new__(cls)
        study.name, study._work = work.entry.name, steps.read(work)
        return study

    def vary(self, **changes: Any) -> Self:
        """Another study with these keys changed, which shares the work that they don't affect.

        Keys are merged as in `what_if`, and None removes one.
        """
        sources, changes = self._work.sources.taking(changes)
        entry = self._work.entry.varied(plain(changes), "the study")
        return self.from_work(self._work.varied(entry, sources))

    @property
    def audited(self) -> Audited:
        """The audit with its findings in words."""
        self._work.require("audit.csv")
        return steps.audited(self._work)

    @property
    def rule(self) -> FrozenRule:
        """The study's `method`: as it was tested on the file `test`, or else fitted on all rows."""
        if not self._work.keys.fits:  # a rule that can't be stored can still be used
            self._work.require("rule.json")
        return steps.rule(self._work)

    @property
    def messages(self) -> list[Message]:
        """What was counted in reading the table, and what must be known to trust the results."""
        return page.messages(self._work)

    def html(self) -> str:
        """The report, as the text of one page that works offline."""
        return page.html(self._work)

    def report(self, path: str | PathLike[str]) -> None:
        """Write the report to a file."""
        write_file(self.html().encode(), path)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        cores: int = 1,
        progress: Progress = lambda steps, _: list(steps),
        without: Collection[str] = (),
    ) -> None:
        """Write the report, the rule, and every table and figure, as `nashfair report` does.

        No file is replaced until all are written. Results that the study no longer has are moved
        to the folder `earlier`.
        """
        work, keys = self._work, self._work.keys
        if keys.fits:
            import_module("nashfair.report.page")  # once here, rather than in each process
        progress(run(work, cores), sum(map(len, rounds(work))))
        makers: dict[str, Callable[[str], bytes | pd.DataFrame]] = {
            ".csv": lambda file: steps.table(work, file),
            ".svg": lambda file: page.figure(work, file),
            ".json": lambda _: as_bytes(self.rule),
            ".html": lambda _: self.html().encode(),
        }
        files = (Path(folder, name) for name in keys.results if name not in without)
        write_files({file: makers[file.suffix](file.name) for file in files})
        set_aside(Path(folder, name) for name in RESULTS if name in keys.lacking)

    def _repr_html_(self) -> str:
        """In a notebook, the report's first screen. A frame keeps its styles to itself."""
        frame = 'title="The report" style="width: 100%; height: 50rem; border: 0"'
        return f'<iframe {frame} srcdoc="{escape(page.html(self._work, figures=False))}"></iframe>'
