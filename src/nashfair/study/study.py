"""A study as one object, whose parts are worked out on first use."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from html import escape
from importlib import import_module
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, Self, cast

import numpy as np
import pandas as pd

from nashfair.cases.cases import Valued, read_cases, value_cases
from nashfair.cases.comparisons import Comparisons, read_comparisons
from nashfair.cases.record import Cases
from nashfair.config.description import RESULTS
from nashfair.config.loading import DEFAULT, Entry, plain, read_config, resolved, sorted_keys
from nashfair.deploy.cap import Cap
from nashfair.deploy.frozen import Decided, FrozenRule
from nashfair.errors import InputError, suggestion
from nashfair.measures.sums import Tally
from nashfair.messages import Message, warning
from nashfair.report.audit import Audited
from nashfair.report.findings import Findings, Loss, Option, Setting
from nashfair.rules.methods import BASELINES
from nashfair.scores.scorecard import ScorecardMargin
from nashfair.study import audit, checks, frontier, limits, places, rivals, simulation, values
from nashfair.study.drawing import Scored, held_out, score_split
from nashfair.study.options import Tried, judge_options, result_of, try_options
from nashfair.study.parts import Step, Worker, kept, work
from nashfair.study.sources import Sources
from nashfair.study.splits import Split
from nashfair.study.summary import Judgement, judge
from nashfair.study.trials import Splits, Trial, metrics_table, try_methods, weights_table
from nashfair.tables.writing import set_aside, write_csv, write_file

#: Is given the names of the steps as they end, and how many there are. It must run through them.
Progress = Callable[[Iterator[str], int], object]


def _table(method: Callable[["Study"], pd.DataFrame]) -> "_Table":
    """A result table as a property. Each use gets a copy, so that changing it changes no report."""
    once, file = kept(method), f"{method.__name__}.csv"

    def read(study: "Study") -> pd.DataFrame:
        study._require(file)
        return once(study).copy(deep=False)

    return cast("_Table", property(read, doc=method.__doc__))


class _Table(Protocol):
    def __get__(self, study: "Study", kind: type) -> pd.DataFrame: ...


class Study(Worker):
    """A table of past cases: how they were decided, and what each decision rule would do.

    The arguments are the keys of a study in a config file. `table`, `test` and `apply_to` can each
    be a DataFrame or a file. The keys are checked and the cases are read at once. Every other part
    is worked out when it is first used, and kept. A table is named as its CSV file is. Without
    `utilities` no rule is fitted, and the study is an audit alone.
    """

    def __init__(
        self, table: "pd.DataFrame | str | PathLike[str]", *, name: str = "study", **keys: Any
    ) -> None:
        sources, keys = Sources().taking({"table": table, **keys})
        self._open(Entry.alone(name, plain(keys)), sources, {})

    @classmethod
    def from_config(cls, path: str | PathLike[str], name: str) -> Self:
        """The study of this name in a config file. Its paths start from the current folder."""
        config = resolved(read_config(path))
        if name not in config.get("studies", ()):
            raise InputError(
                f"{path} has no study {name!r}. {suggestion(name, config.get('studies', ()))}"
            )
        return cls.from_entry(Entry.of(config, name))

    @classmethod
    def from_entry(cls, entry: Entry) -> Self:
        return cls._opened(entry, Sources(), {})

    @classmethod
    def from_stages(
        cls,
        entry: Entry,
        cases: Cases,
        valued: Valued,
        scored: Iterable[Scored],
        trials: Iterable[Trial],
    ) -> Self:
        """For the workflow, whose jobs have done the work on the splits."""
        done: dict[Step, Any] = {("_cases",): cases, ("_valued",): valued}
        done |= {("_scored", each.number): each for each in scored}
        done |= {("_trial", each.number): each for each in trials}
        return cls._opened(entry, Sources(), done)

    @classmethod
    def _opened(cls, entry: Entry, sources: Sources, done: dict[Step, Any]) -> Self:
        study = cls.__new__(cls)
        study._open(entry, sources, done)
        return study

    def _open(self, entry: Entry, sources: Sources, done: dict[Step, Any]) -> None:
        entry.require_sound()
        sources.require(entry)
        self.name, self._entry, self._keys = entry.name, entry, entry.description
        self._sources, self._done = sources, done
        self._recorded()
        if self._keys.fits:
            self._valued()

    def _require(self, file: str) -> None:
        if remedy := self._keys.lacking.get(file):
            raise InputError(f"The study {self.name} has no {file}. {remedy}")

    def vary(self, **changes: Any) -> Self:
        """Another study with these keys changed, which shares the work that they don't affect.

        Keys are merged as in `what_if`, and None removes one.
        """
        sources, changes = self._sources.taking(changes)
        return self._sharing(self._entry.varied(plain(changes), "the study"), sources)

    @_table
    def summary(self) -> pd.DataFrame:
        """A row for each method, with the verdict on the study's own."""
        return self._judgement().summary.reset_index()

    @_table
    def metrics(self) -> pd.DataFrame:
        """Rates, welfare and money, by split, method and group."""
        return metrics_table(self._trials)

    @_table
    def intervals(self) -> pd.DataFrame:
        """The same over all splits, with 95% intervals and the change from the baseline."""
        both = {"own": self._judgement().intervals, "equal": self._at_equal_rates()}
        return _stacked("grant_rate", both)

    @_table
    def limits(self) -> pd.DataFrame:
        """How each limit comes out on the test rows, and what it costs."""
        return limits.limits_table(self._keys.limits, self._judgement(), self._costs())

    @_table
    def options(self) -> pd.DataFrame:
        """The summary of the study's method with each limit at neighbouring values."""
        return self._options()[0]

    @_table
    def frontier(self) -> pd.DataFrame:
        """The best rule, NWP and the plain cut-off over their settings."""
        return frontier.frontier_table(self._splits, self._trials, self._keys.frontier)

    @_table
    def values(self) -> pd.DataFrame:
        """Each method's change in welfare if `gain` or `harm` is wrong."""
        return values.values_table(self._splits, self._trials)

    @_table
    def simulation(self) -> pd.DataFrame:
        """The effects over time."""
        runs = self._keys.simulation, self._keys.seed
        return simulation.simulation_table(self._splits.first, self._trial(0), *runs)

    @_table
    def what_if(self) -> pd.DataFrame:
        """The summary under each scenario."""
        scenarios = {name: self._scenario(name) for name in self._entry.scenarios}
        return _stacked("scenario", {DEFAULT: self.summary, **scenarios})

    @_table
    def audit(self) -> pd.DataFrame:
        """How the recorded decisions, and your score at its cut-off, treat each group."""
        return self.audited.table

    @cached_property
    def audited(self) -> Audited:
        """The audit with its findings in words."""
        self._require("audit.csv")
        fitted = self._final if self._keys.fits and self._keys.score else None
        return audit.audited(self._cases(), self._recorded(), self._keys, fitted)

    @_table
    def scorecard(self) -> pd.DataFrame:
        """The points of each input, in the score that the rule is fitted on."""
        return cast(ScorecardMargin, self._final_scores().scorer.model).table()

    @_table
    def decisions(self) -> pd.DataFrame:
        """The cases of `apply_to`, each with its decision."""
        return self._decided().table

    @_table
    def reasons(self) -> pd.DataFrame:
        """How often each factor is a reason for a refusal, on the rows of the rule's fit."""
        return self._rule()[1]

    @property
    def rule(self) -> FrozenRule:
        """The study's `method`: as it was tested on the file `test`, or else fitted on all rows."""
        if not self._keys.fits:  # a rule that can't be stored can still be used
            self._require("rule.json")
        return self._rule()[0].with_statuses(self._judgement().statuses[self._method])

    @property
    def messages(self) -> list[Message]:
        """What was counted in reading the table, and what must be known to trust the results."""
        if self._keys.fits:
            method = self._judgement().method
            found = checks.messages(self._splits, self._trials, method, self._keys.labels)
        else:
            found = audit.messages(self._cases())
        idle = map(warning, self._entry.idle_warnings)
        return list(dict.fromkeys([*found, *self._recorded().messages, *idle]))

    def report(self, path: str | PathLike[str]) -> None:
        """Write the report, one HTML file that works offline."""
        write_file(self._page().encode(), path)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        cores: int = 1,
        progress: Progress = lambda steps, _: list(steps),
        without: Collection[str] = (),
    ) -> None:
        """Write the report, the rule, and every table and figure, as `nashfair report` does.

        Nothing is written until all is worked out. Results that the study no longer has are moved
        to the folder `earlier`.
        """
        stages = self._stages
        if self._keys.fits:
            import_module("nashfair.report.page")  # once here, rather than in each process
        progress(work(self, stages, cores), sum(map(len, stages)))
        page, folder = self._page(), Path(folder)
        for file in (folder / name for name in self._keys.results if name not in without):
            if file.suffix == ".csv":
                write_csv(getattr(self, file.stem), file)
            elif file.suffix == ".json":
                self.rule.save(file)
            else:
                write_file(
                    self._figure(file.stem) if file.suffix == ".svg" else page.encode(), file
                )
        set_aside(folder / name for name in RESULTS if name in self._keys.lacking)

    def _repr_html_(self) -> str:
        """In a notebook, the report's first screen. A frame keeps its styles to itself."""
        frame = 'title="The report" style="width: 100%; height: 50rem; border: 0"'
        return f'<iframe {frame} srcdoc="{escape(self._page(figures=False))}"></iframe>'

    @property
    def _stages(self) -> list[dict[Step, str]]:
        """The steps that can run side by side, the longest first, each with its name."""
        has, splits = self._keys.results, range(self._keys.split_count)
        fits: dict[Step, str] = {("_trial", k): f"split {k + 1} of {len(splits)}" for k in splits}
        if "options.csv" in has:
            fits |= {("_tried", k): f"other limits on split {k + 1}" for k in splits}
        parts: dict[Step, str] = {(step,): file for file, step in _STEPS.items() if file in has}
        parts |= {("_scenario", name): f"what if: {name}" for name in self._entry.scenarios}
        figures: dict[Step, str] = {("_figure", f[:-4]): f for f in has if f.endswith(".svg")}
        return [fits, parts, figures]

    def _sharing(self, entry: Entry, sources: Sources) -> Self:
        mine, theirs = self._keys.stages, entry.description.stages
        same = {
            stage for stage in mine if mine[stage] == theirs[stage] and sources is self._sources
        }
        shared = {
            step: part for step, part in self._done.items() if _RESTS_ON.get(step[0], {""}) <= same
        }
        return self._opened(entry, sources, shared)

    @kept
    def _cases(self) -> Cases:
        return read_cases(*self._keys.stages["read_cases"], self._sources.reader(self._keys))  # type: ignore[call-arg]

    @kept
    def _recorded(self) -> Comparisons:
        read = self._sources.reader(self._keys)
        return read_comparisons(self._cases(), self._keys.audit_columns, read)

    @kept
    def _valued(self) -> Valued:
        return value_cases(self._cases(), self._keys.valuation, self._sources.reader(self._keys))

    @kept
    def _scored(self, number: int) -> Scored:
        test = held_out(self._cases(), number, self._keys.test_share, self._keys.seed)
        return score_split(self._cases(), number, test, self._keys.learner)

    @kept
    def _trial(self, number: int) -> Trial:
        split = Split(self._cases(), self._scored(number), self._valued())
        return try_methods(split, self._keys.compared, self._keys.settings, self._keys.seed)

    @property
    def _trials(self) -> list[Trial]:
        return [self._trial(number) for number in range(self._keys.split_count)]

    @cached_property
    def _splits(self) -> Splits:
        keys = self._keys
        scored = [self._scored(number) for number in range(keys.split_count)]
        return Splits(
            self._cases(), self._valued(), scored, keys.seed, keys.resamples, keys.small_group
        )

    @property
    def _method(self) -> str:
        return self._scored(0).baseline if self._keys.method in BASELINES else self._keys.method

    @kept
    def _final_scores(self) -> Scored:
        cases = self._cases()
        if cases.later:
            return self._scored(0)
        return score_split(cases, 0, np.zeros(len(cases), dtype=bool), self._keys.learner)

    @property
    def _final(self) -> Split:
        """The split that the rule is fitted on."""
        return Split(self._cases(), self._final_scores(), self._valued())

    @kept
    def _rule(self) -> tuple[FrozenRule, pd.DataFrame]:
        """With how often it gives each reason."""
        keys, split = self._keys, self._final
        rule = split.frozen(keys.method, keys.settings, keys.seed)
        if "reasons.csv" in keys.lacking:
            return rule, pd.DataFrame()
        table = self._sources.reader(keys)(rule.reader.source, rule.reader.wanted)
        return rule.explained(split.cases.rows_in(table), split.training.weights, keys.reasons)

    @kept
    def _decided(self) -> Decided:
        table = self._sources.new_cases(self._keys, self.rule.reader)
        return self.rule.decided(table, Cap())

    @kept
    def _judgement(self) -> Judgement:
        return judge(self._splits, self._trials, self._method)

    @kept
    def _losses(self) -> list[Loss]:
        return list(limits.losses(self._splits, self._trials, self._judgement()))

    @kept
    def _at_equal_rates(self) -> pd.DataFrame:
        [table] = self._splits.intervals(
            [trial.granted_at_equal_rate for trial in self._trials]
        ).values()
        return table

    @kept
    def _costs(self) -> pd.DataFrame:
        return limits.costs(self._splits, self._trials, self._method)

    @kept
    def _tried(self, number: int) -> Tried:
        split = Split(self._cases(), self._scored(number), self._valued())
        return try_options(split, self._keys.method, self._keys.settings, self._keys.seed)

    @kept
    def _options(self) -> tuple[pd.DataFrame, list[Option]]:
        tried = [self._tried(number) for number in range(self._keys.split_count)]
        return judge_options(self._splits, self._trials, self._judgement(), tried)

    @kept
    def _scenario(self, name: str) -> pd.DataFrame:
        return self._sharing(self._entry.scenarios[name], self._sources).summary

    @kept
    def _figure(self, name: str) -> bytes:
        from nashfair.report.page import FIGURES, drawn

        return drawn(name, getattr(self, FIGURES[name].table), self._setting)

    @cached_property
    def _setting(self) -> Setting:
        tally, cases = Tally.pooled([trial.tally for trial in self._trials]), self._cases()
        sizes, too_few, titles = dict[str, int](), defaultdict[str, list[str]](list), cases.titles
        unknown: list[str] = []
        for each in cases.attributes:
            names = [titles[each.name, group] for group in each.groups]
            rows = np.bincount(each.of_cell[cases.groups.codes], minlength=len(names))
            sizes |= dict(zip(names, rows.tolist(), strict=True))
            for rate, among in tally.compared(each, self._keys.small_group).items():
                too_few[rate] += compress(names, ~among & ~each.unknown)
            unknown += compress(names, each.unknown)
        keys, judgement = self._keys, self._judgement()
        alike = rivals.alike(self._trials, judgement)
        return Setting(
            words=keys.labels,
            lends=bool(keys.valuation.lending),
            currency=keys.currency,
            baseline=judgement.baseline,
            method=judgement.method,
            alike=alike,
            contenders=rivals.contenders(judgement, alike),
            titles=titles,
            sizes=sizes,
            too_few=dict(too_few),
            unknown=unknown,
        )

    @cached_property
    def _findings(self) -> Findings:
        keys, judgement, first = self._keys, self._judgement(), self._splits.first
        names = (file.removesuffix(".csv") for file in keys.results if file.endswith(".csv"))
        tables = {
            name: getattr(self, name) for name in names if name not in ("metrics", "decisions")
        }
        return Findings(
            name=self.name,
            setting=self._setting,
            config=sorted_keys(self._entry.keys),
            assumed=self._entry.assumed,
            tables=tables,
            audit=self.audited if "audit" in tables else None,
            result=result_of(self._splits, self._trials, judgement),
            options=self._options()[1] if "options" in tables else [],
            rivals=judgement.rivals,
            places=places.places_table(self._splits, self._trials, judgement.method),
            shortfalls=ChainMap(*(trial.shortfalls for trial in self._trials)),
            weights=weights_table(self._trials),
            losses=self._losses(),
            spans=list(values.spans(tables["values"], judgement)) if "values" in tables else [],
            levelling=dict(checks.levelling(judgement, self._setting.words)),
            boundary=first.scorer.scale.boundary,
            selective=first.record.selective,
            tightened=places.tightened(self._splits, self._trials),
            uses_of_groups=first.reader.uses_of_groups(self._trial(0).rules[judgement.method]),
            messages=self.messages,
            on_new_cases=self._decided().messages if keys.apply_to else [],
            no_rule=keys.lacking.get("rule.json"),
            formats={name: str(form) for name, form in self._valued().formats.items()},
            checksums=self._sources.checksums(keys),
        )

    def _page(self, *, figures: bool = True) -> str:
        if not self._keys.fits:
            origin = sorted_keys(self._entry.keys), self._sources.checksums(self._keys)
            return self.audited.page(self.name, self.messages, *origin)
        from nashfair.report.page import FIGURES, page  # Matplotlib is slow to import

        names = [name for name in FIGURES if figures and f"{name}.svg" in self._keys.results]
        return page(self._findings, {name: self._figure(name) for name in names})


#: The step that does the work for each file.
_STEPS = {
    "simulation.csv": "simulation",
    "options.csv": "_options",
    "frontier.csv": "frontier",
    "limits.csv": "_costs",
    "summary.csv": "_losses",
    "rule.json": "_rule",
    "intervals.csv": "_at_equal_rates",
    "values.csv": "values",
}
#: The stages of a description that each step depends on, for the steps that studies can share.
_RESTS_ON = {
    "_cases": {"read_cases"},
    "_valued": {"read_cases", "value_cases"},
    "_scored": {"read_cases", "draw_splits", "score_splits"},
    "_final_scores": {"read_cases", "score_splits"},
}


def _stacked(column: str, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=[column]).reset_index(level=0).reset_index(drop=True)
