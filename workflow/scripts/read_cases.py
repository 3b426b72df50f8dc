"""Read a study's table, and check its outcomes, groups and features or score."""

from typing import Any

from support.job import Job, run

from nashfair.cases.cases import read_cases
from nashfair.cases.columns import Columns, Outcome
from nashfair.scores.scale import Scale
from nashfair.tables.source import Source
from support.kept import save


def main(job: Job) -> None:
    study = job.params.settings
    outcome, score = study["outcome"], dict(study.get("score", {}))
    by_column = isinstance(missing := study.get("missing", []), dict)
    source = Source(
        str(job.input.table),
        missing=() if by_column else listed(missing),
        missing_by_column={name: listed(missing[name]) for name in missing} if by_column else {},
        derived=study.get("columns", {}),
        **{key: study[key] for key in ("encoding", "decimal", "sheet", "id") if key in study},
    )
    columns = Columns(
        Outcome(outcome["column"], listed(outcome["good"]), listed(outcome.get("bad", []))),
        groups=tuple(study["groups"]),
        where=study.get("where"),
        features=tuple(study.get("features", [])),
        categorical=tuple(study.get("categorical", [])),
        score=score.pop("column", None),
        scale=Scale(**score) if score else None,
    )
    test = str(job.input.test) if job.input.test else None
    save(read_cases(source, columns, test, study.get("test_sheet")), job.output[0])


def listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list) else (value,)


if __name__ == "__main__":
    run(main)
