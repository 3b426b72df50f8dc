"""The runs that a config asks for, their shards, and the part of the config that each rule reads.

A rule gets its part as `params`, so changing a key re-runs only the rules that read it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

from nashfair.config.checking import Keys
from nashfair.config.description import Description
from nashfair.config.loading import (
    DEFAULT,
    VARIATIONS,
    Entry,
    checked,
    merged,
    overridden,
    pick,
    plain,
    sorted_keys,
)
from nashfair.errors import InputError, suggestion
from nashfair.paper import claims
from nashfair.scores.models import Svm

#: The config as it stands, and the same with as many splits of COMPAS as its claims take.
MAIN, CLAIMS = "main", "claims"
#: The study behind Figure 4 and the claims on recidivism.
RECIDIVISM = "compas"

#: Keeps a shard's memory bounded when populations are large.
_MOST_PEOPLE_IN_A_SHARD = 2_000_000
#: The tables give these names to rows of their own.
_RESERVED = {"variants": (DEFAULT,), "controls": ("svm", "nwp")}
#: The keys of `simulation` that a world of the bargaining extension may change.
_WORLD = "epochs feedback outcome_noise requests lend_fraction lending bargain".split()


class Plan:
    def __init__(self, config: Keys) -> None:
        main = {key: value for key, value in config.items() if key not in VARIATIONS}
        self.overrides = {kind: config.get(kind, {}) for kind in VARIATIONS}
        self.runs = {MAIN: main, CLAIMS: _for_claims(main)}
        #: The run of each variant and of each control, by its name in the tables.
        self.variants = {DEFAULT: CLAIMS, **self._add("variants")}
        self.controls = self._add("controls")
        self.entry = cache(lambda run, study: Entry.of(self.runs[run] | self.overrides, study))
        self.studies = list(main.get("studies", {}))
        # Faults are found before any job starts.
        _worlds(main)
        for run, study in product(self.runs, self.studies):
            if self.has(run, study):
                self.entry(run, study).require_sound()

    @property
    def replication(self) -> Keys:
        """The part of the config that the replication's results depend on."""
        studies = {name: self.entry(MAIN, name).keys for name in self.studies if name == RECIDIVISM}
        shared = pick(self.runs[MAIN], "seed", "svm", "pleiss", "nwp", "simulation", "evidence")
        return sorted_keys({**shared, "studies": studies, **self.overrides})

    @property
    def lacking(self) -> dict[str, str]:
        """The files that the studies can't have, each with what to do about it."""
        each = ((study, self.entry(MAIN, study).description.lacking) for study in self.studies)
        return {f"{study}/{file}": files[file] for study, files in each for file in files}

    def config(self, run: str = MAIN) -> Keys:
        return self.runs[run]

    def has(self, run: str, study: str | None) -> bool:
        return study is None or study in self.runs[run].get("studies", {})

    def settings(self, stage: str, run: str = MAIN, study: str | None = None) -> Any:
        if study:
            return self.entry(run, study).description.stages[stage]
        return sorted_keys(_STAGES[stage](self.runs[run]))

    def shards(self, run: str = MAIN, study: str | None = None) -> list[str]:
        """Ranges such as "0-1000": of a study's splits, or of the simulation's replicates."""
        sizes = self.runs[run]["shards"]
        if study:
            total, size = self.entry(run, study).description.split_count, sizes["splits"]
        else:
            simulation = self.runs[run]["simulation"]
            fitting = max(1, _MOST_PEOPLE_IN_A_SHARD // simulation["population"])
            total, size = simulation["replicates"], min(sizes["replicates"], fitting)
        return [f"{start}-{min(start + size, total)}" for start in range(0, total, size)]

    def borne_on(self, run: str) -> list[str]:
        """The claims that a variant's run bears on: it changes something that they rest on."""
        names = [*claims.SIMULATED, *(claims.RECIDIVISM if self.has(run, RECIDIVISM) else ())]
        return [name for name in names if self._basis(name, run) != self._basis(name, CLAIMS)]

    def _basis(self, claim: str, run: str) -> Any:
        """What the stages behind a claim read, less the keys that its own policies do not."""
        compared = claims.RIVALS.get(claim) == "calibrated_eq_odds"
        if claim in claims.SIMULATED:
            stages = ["select_applicants", "train_classifier", "sample_population", "simulate"]
            stages += ["fit_comparators"] * compared
            replicates = self.runs[run]["simulation"]["replicates"]
            return replicates, [self.settings(stage, run) for stage in stages]
        if not self.has(run, RECIDIVISM):
            return None
        study = self.entry(run, RECIDIVISM).description
        nwp, pleiss = study.nwp, study.pleiss if compared else Description.pleiss
        if study.standing is None and not study.valuation.lending:  # no one is poor, to be boosted
            nwp = replace(nwp, goal="fairness" if nwp.goal == "mixed" else nwp.goal, welfare_rate=0)
        study = replace(study, nwp=nwp, pleiss=pleiss)
        return study.split_count, study.stages

    def _add(self, kind: str) -> dict[str, str]:
        added = {}
        for name, override in self.overrides[kind].items():
            if name in _RESERVED[kind]:
                raise InputError(f"`{kind}.{name}`: the tables use this name. Choose another.")
            config = checked(overridden(self.runs[MAIN], override), f"`{kind}.{name}`")
            study = (override.get("studies") or {}).get(RECIDIVISM) or {}
            if idle := {"splits", "methods", "method"}.intersection(study):
                raise InputError(
                    f"`{kind}.{name}`: the claims do not read the study's `{min(idle)}`. Remove "
                    "it; their number of splits is `evidence.splits`."
                )
            run = added[name] = f"{kind[:-1]}-{name}"
            self.runs[run] = _for_claims(config)
        return added


def _for_claims(config: Keys) -> Keys:
    if RECIDIVISM not in config.get("studies", {}):
        return config
    if "utilities" not in config["studies"][RECIDIVISM]:
        raise InputError(
            f"`studies.{RECIDIVISM}` is behind the paper's claims, which need its `utilities`. "
            "Give your audit another name."
        )
    needed = {"splits": config["evidence"]["splits"], "methods": ["nwp", "calibrated_eq_odds"]}
    needed["method"] = "nwp"
    return merged(config, {"studies": {RECIDIVISM: needed}})


def _keys(config: Keys, *keys: str) -> Keys:
    """Those of the top level and those of the simulation, side by side."""
    return pick(config, *keys) | pick(config["simulation"], *keys)


def _simulated(config: Keys) -> Keys:
    return _keys(config, "seed", "nwp", "standing_unit", *_WORLD[:-1])


def _tradeoff(config: Keys) -> Keys:
    grid = config["evidence"]["tradeoff"]
    points = (
        {"nwp": {"strength": strength, "institution_weight": weight}}
        for strength, weight in product(grid["strengths"], grid["institution_weights"])
    )
    return {"points": [pick(overridden(config, point), "nwp") for point in points]}


def _worlds(config: Keys) -> Keys:
    """Each world in which the parties bargain, the default first."""
    found = {DEFAULT: config}
    for name, override in config["evidence"]["bargaining"].get("worlds", {}).items():
        place = f"evidence.bargaining.worlds.{name}"
        if name == DEFAULT:
            raise InputError(f"`{place}`: the tables use this name. Choose another.")
        found[name] = checked(overridden(config, override), f"`{place}`")
        changed = [*override.keys() - {"simulation"}]
        changed += [
            f"simulation.{key}" for key in override.get("simulation", ()) if key not in _WORLD
        ]
        if changed:
            raise InputError(f"Unknown key `{place}.{changed[0]}`. {suggestion('', _WORLD)}")
    named = (
        {"name": name, **_keys(each, "standing_unit", *_WORLD)} for name, each in found.items()
    )
    return {"worlds": list(named)}


_STAGES: dict[str, Callable[[Keys], Keys]] = {
    "select_applicants": lambda c: _keys(c, "groups"),
    "train_classifier": lambda c: _keys(c, "features") | {"svm": plain(Svm(**c["svm"]).effective)},
    "fit_comparators": lambda c: _keys(c, "seed", "pleiss", "groups", "outcome_noise"),
    "sample_population": lambda c: _keys(c, "seed", "population", "incomes"),
    "simulate": _simulated,
    "simulate_policy": lambda c: (
        _simulated(c) | {"bargain": pick(c["simulation"]["bargain"], "price_response", "rival")}
    ),
    "sweep_tradeoff": lambda c: _simulated(c) | _tradeoff(c),
    "settle_terms": lambda c: (
        _keys(c, "seed", "population", "incomes") | c["evidence"]["bargaining"] | _worlds(c)
    ),
    "simulate_bargaining": lambda c: _keys(c, "seed", "nwp", "groups") | _worlds(c),
}
