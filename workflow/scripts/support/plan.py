"""The runs that a config asks for, their settings and their shards."""

import json
from functools import cache

from nashfair.errors import InputError, listing
from support.configuration import OVERRIDES, Config, checked, merged, shipped
from support.stages import STAGES, pick, study_config
from support.sweeps import overridden, worlds

#: The config as it stands, and the same with as many splits of COMPAS as its claims take.
MAIN, CLAIMS = "main", "claims"
#: The study behind Figure 4 and the claims on recidivism.
RECIDIVISM = "compas"

#: Keeps a shard's memory bounded when populations are large.
_MOST_PEOPLE_IN_A_SHARD = 2_000_000
#: The tables give these names to rows of their own.
_RESERVED = {"variants": ("default",), "controls": ("svm", "nwp")}


class Plan:
    def __init__(self, config: Config) -> None:
        main = {key: value for key, value in config.items() if key not in OVERRIDES}
        self.studies = list(main.get("studies", {}))
        self.overrides = {kind: config.get(kind, {}) for kind in OVERRIDES}
        self.runs = {MAIN: main, CLAIMS: _for_claims(main)}
        worlds(main)  # finds their faults before any job starts
        #: The run of each variant and of each control, by its name in the tables.
        self.variants = {"default": CLAIMS, **self._add("variants")}
        self.controls = self._add("controls")
        self._study = cache(lambda run, study: study_config(self.runs[run], study))
        #: For each study, the run of each of its scenarios.
        self.scenarios = {study: self._add_scenarios(study) for study in self.studies}

    @property
    def replication(self) -> Config:
        """The part of the config that the replication's results depend on."""
        main = self.runs[MAIN]
        studies = {RECIDIVISM: self.config(MAIN, RECIDIVISM)} if RECIDIVISM in self.studies else {}
        shared = pick(main, "seed", "svm", "pleiss", "nwp", "simulation", "evidence")
        return {**shared, "studies": studies, **self.overrides}

    def config(self, run: str = MAIN, study: str | None = None) -> Config:
        return self._study(run, study) if study else self.runs[run]

    def has(self, run: str, study: str | None) -> bool:
        return study is None or study in self.runs[run].get("studies", {})

    def settings(self, stage: str, run: str = MAIN, study: str | None = None) -> Config:
        return canonical(STAGES[stage](self.config(run, study)))

    def shards(self, run: str = MAIN, study: str | None = None) -> list[str]:
        """Ranges such as "0-1000": of a study's splits, or of the simulation's replicates."""
        sizes = self.runs[run]["shards"]
        if study:
            total, size = self.config(run, study)["splits"], sizes["splits"]
        else:
            simulation = self.runs[run]["simulation"]
            fitting = max(1, _MOST_PEOPLE_IN_A_SHARD // simulation["population"])
            total, size = simulation["replicates"], min(sizes["replicates"], fitting)
        return [f"{start}-{min(start + size, total)}" for start in range(0, total, size)]

    def idle_variants(self, study: str) -> str | None:
        """A warning, if the user's own variants or controls might be meant for this study."""
        own = [
            f"`{kind}.{name}`"
            for kind, overrides in self.overrides.items()
            for name, override in overrides.items()
            if name not in shipped()[kind] and study != RECIDIVISM
            if study in (override.get("studies") or ()) or {*override} - {"studies", "evidence"}
        ]
        advice = "To vary this study, put the keys under its `what_if`."
        return f"{listing(own)} changes only the paper's claims. {advice}" if own else None

    def _add_scenarios(self, study: str) -> dict[str, str]:
        """This also finds a study's faults before any job starts."""
        main, own, added = self.runs[MAIN], self.config(MAIN, study), {}
        for name, override in own.get("what_if", {}).items():
            origin = f"`studies.{study}.what_if.{name}`"
            if name == "default":
                raise InputError(f"{origin}: the tables use this name. Choose another.")
            entry = overridden({**main["studies"][study], "nwp": own["nwp"]}, override)
            run = added[name] = f"what_if-{study}-{name}"
            self.runs[run] = checked({**main, "studies": {study: entry}}, origin)
            self.config(run, study)
        return added

    def _add(self, kind: str) -> dict[str, str]:
        added = {}
        for name, override in self.overrides[kind].items():
            if name in _RESERVED[kind]:
                raise InputError(f"`{kind}.{name}`: the tables use this name. Choose another.")
            config = checked(overridden(self.runs[MAIN], override), f"`{kind}.{name}`")
            study = (override.get("studies") or {}).get(RECIDIVISM) or {}
            if idle := {"splits", "methods"}.intersection(study):
                raise InputError(
                    f"`{kind}.{name}`: the claims do not read the study's `{min(idle)}`. Remove "
                    "it; their number of splits is `evidence.splits`."
                )
            run = added[name] = f"{kind[:-1]}-{name}"
            self.runs[run] = _for_claims(config)
        return added


def canonical(settings: Config) -> Config:
    """With sorted keys, since Snakemake takes a new order of `params` for a change."""
    return json.loads(json.dumps(settings, sort_keys=True))


def _for_claims(config: Config) -> Config:
    if RECIDIVISM not in config.get("studies", {}):
        return config
    needed = {"splits": config["evidence"]["splits"], "methods": ["nwp", "calibrated_eq_odds"]}
    return merged(config, {"studies": {RECIDIVISM: needed}})
