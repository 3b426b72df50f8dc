"""The runs that a config asks for, the files that they share, and their shards."""

import json
from typing import Any

from support.configuration import Config
from support.stages import STAGES, study_config

MAIN = "main"
#: The study behind Figure 4 and the claims on recidivism.
RECIDIVISM = "compas"

#: Keeps a shard's memory bounded when populations are large.
_MOST_PEOPLE_IN_A_SHARD = 2_000_000


class Plan:
    def __init__(self, config: Config) -> None:
        self.runs = {MAIN: config}
        self.studies = list(config.get("studies", {}))

    def config(self, run: str = MAIN, study: str | None = None) -> Config:
        return study_config(self.runs[run], study) if study else self.runs[run]

    def settings(self, stage: str, run: str = MAIN, study: str | None = None) -> Config:
        """With sorted keys, since Snakemake takes a new order of `params` for a change."""
        settings = STAGES[stage].settings(self.config(run, study))
        return json.loads(json.dumps(settings, sort_keys=True))

    def owner(self, stage: str, run: str, study: str | None = None) -> str:
        """The first run that would make the same files for this stage as `run`."""
        wanted = self._identity(stage, run, study)
        return next(other for other in self.runs if self._identity(stage, other, study) == wanted)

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

    def _identity(self, stage: str, run: str, study: str | None) -> list[Any]:
        below = [self._identity(other, run, study) for other in STAGES[stage].builds_on]
        return [self.settings(stage, run, study), *below]
