"""What a study hands to its page and its figures."""

from collections import ChainMap, defaultdict
from collections.abc import Callable
from itertools import compress

import numpy as np

from nashfair.config.loading import sorted_keys
from nashfair.measures.sums import Tally
from nashfair.messages import Message, warning
from nashfair.report.findings import Findings, Setting
from nashfair.study import audit, checks, rivals, steps, swaps, values
from nashfair.study.options import result_of
from nashfair.study.splits import Split
from nashfair.study.trials import weights_table
from nashfair.study.work import Work, step


def html(work: Work, *, figures: bool = True, reword: Callable[[str], str] = str) -> str:
    if not work.keys.fits:
        origin = sorted_keys(work.entry.keys), work.sources.checksums(work.keys)
        said = [Message(level, reword(text)) for level, text in messages(work)]
        return steps.audited(work).page(work.entry.name, said, *origin)
    from nashfair.report.page import FIGURES, page  # Matplotlib is slow to import

    names = [name for name in FIGURES if figures and f"{name}.svg" in work.keys.results]
    return page(findings(work), {name: figure(work, f"{name}.svg") for name in names})


@step()
def figure(work: Work, file: str) -> bytes:
    from nashfair.report.page import FIGURES, drawn

    name = file.removesuffix(".svg")
    return drawn(name, steps.table(work, f"{FIGURES[name].table}.csv"), setting(work))


def messages(work: Work) -> list[Message]:
    if work.keys.fits:
        steps.judgement(work)  # a method that can't be fitted is an error, and no message
        checked = checks.messages(steps.splits(work), steps.trials(work), work.keys.labels)
    else:
        checked = audit.messages(steps.cases(work))
    idle = map(warning, work.entry.idle_warnings)
    of_audit = steps.audited(work).messages if "audit.csv" in work.keys.results else []
    return list(dict.fromkeys([*checked, *of_audit, *idle]))


@step()
def setting(work: Work) -> Setting:
    keys, cases, trials = work.keys, steps.cases(work), steps.trials(work)
    tally, judgement = Tally.pooled([trial.tally for trial in trials]), steps.judgement(work)
    sizes, too_few, unknown = dict[str, int](), defaultdict[str, list[str]](list), list[str]()
    titles, alike = cases.titles, rivals.alike(trials, judgement)
    for each in cases.attributes:
        names = [titles[each.name, group] for group in each.groups]
        rows = np.bincount(each.of_cell[cases.cell], minlength=len(names))
        sizes |= dict(zip(names, rows.tolist(), strict=True))
        for rate, among in tally.compared(each, keys.small_group).items():
            too_few[rate] += compress(names, ~among & ~each.unknown)
        unknown += compress(names, each.unknown)
    return Setting(
        words=keys.labels,
        lends=bool(keys.valuation.lending),
        currency=keys.currency,
        baseline=judgement.baseline,
        recorded=bool(keys.decision),
        method=judgement.method,
        alike=alike,
        contenders=rivals.contenders(judgement, alike),
        titles=titles,
        sizes=sizes,
        too_few=dict(too_few),
        unknown=unknown,
    )


@step()
def findings(work: Work) -> Findings:
    splits, trials, judgement = steps.splits(work), steps.trials(work), steps.judgement(work)
    keys, first = work.keys, splits.first
    files = (file for file in keys.results if file not in ("metrics.csv", "decisions.csv"))
    tables = {file[:-4]: steps.table(work, file) for file in files if file.endswith(".csv")}
    return Findings(
        name=work.entry.name,
        setting=setting(work),
        config=sorted_keys(work.entry.keys),
        assumed=work.entry.assumed,
        tables=tables,
        audit=steps.audited(work) if "audit" in tables else None,
        result=result_of(splits, trials, judgement),
        options=steps.options(work)[1] if "options" in tables else [],
        rivals=judgement.rivals,
        shortfalls=ChainMap(*(trial.shortfalls for trial in trials)),
        weights=weights_table(trials),
        losses=steps.losses(work),
        spans=list(values.spans(steps.values_tables(work), judgement))
        if "values" in tables
        else [],
        levelling=dict(checks.levelling(judgement, keys.labels)),
        refused_risk=judgement.refused_risk,
        break_even=judgement.break_even,
        verdicts=[end.verdict for end in judgement.ends],
        pilot=judgement.pilot,
        booked_only=_booked_only(first),
        rule=steps.fitted(work)[0],
        losing_share=steps.screened(work)[1] if "screen" in tables else np.nan,
        boundary=first.scorer.scale.boundary,
        selective=first.record.selective,
        tightened=swaps.tightened(splits, trials),
        uses_of_groups=first.reader.uses_of_groups(trials[0].rules[judgement.method]),
        messages=messages(work),
        on_new_cases=steps.decided(work).messages if keys.apply_to else [],
        no_rule=keys.lacking.get("rule.json"),
        formats={name: str(form) for name, form in steps.valued(work).formats.items()},
        checksums=work.sources.checksums(keys),
    )


def _booked_only(split: Split) -> bool:
    """Whether the table seems to lack the refused. A loan with an outcome was made, after all."""
    if split.batch.recorded is not None:
        return bool(split.batch.recorded.all())
    return not split.unseen.any() and bool(split.record.selective or split.valued.utilities.lending)
