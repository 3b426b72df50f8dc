# The checked config, and the helpers that every stage's rules use.

import os
import re
import shlex
import sys
import time
from functools import cache
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.iocontainers import Wildcards

WORKFLOW = Path(str(workflow.current_basedir)).parent
sys.path.insert(0, str(WORKFLOW / "scripts"))

from nashfair.bundle import OVERWRITTEN
from nashfair.config.loading import read_config, resolved
from nashfair.errors import InputError
from nashfair.tables.reading import sha256
from support import ERROR_MARK
from support.fingerprint import fingerprint
from support.plan import CLAIMS, MAIN, RECIDIVISM, Plan

try:
    for config_file in workflow.overwrite_configfiles:
        read_config(config_file)  # for the slips that Snakemake's own reading lets pass
    config = resolved(config)
    PLAN = Plan(config)
except InputError as error:
    raise WorkflowError(str(error)) from None

# Snakemake hands the interpreter's path to a shell unquoted. Its bare name needs no quotes.
if shlex.quote(sys.executable) != sys.executable:
    folder, sys.executable = os.path.split(sys.executable)
    os.environ.update(PATH=os.pathsep.join([folder, *os.get_exec_path()]))

ENVIRONMENT = "environment.yaml"
PREPARED = Path("results/data").resolve()
STARTED = time.time()
FIGURES = ["figure1", "figure2", "figure3"] + ["figure4"] * (RECIDIVISM in PLAN.studies)
FIGURES += ["sensitivity", "tradeoff", "bargaining"]
POLICIES = PLAN.config()["simulation"].get("policies", {})
POLICIES = {name: os.path.expanduser(path) for name, path in POLICIES.items()}
RAW_FILES = ["adult.data", "adult.test", "compas-scores-two-years.csv"]


def one_of(names):
    """A wildcard constraint that admits these names alone."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    run=one_of(PLAN.runs),
    study=one_of(PLAN.studies),
    shard=r"\d+-\d+",


def settings(name):
    """The part of the config that a stage reads; see scripts/support/plan.py."""
    return lambda w: PLAN.settings(name, w.get("run", MAIN), w.get("study"))


def code(script, *also):
    """As a param: the fingerprint of a job's code, taken only if the run needs the rule."""
    return lambda w: fingerprint(script, *also)


def stage(name):
    """As params: what re-runs a stage, which is its part of the config and its script's code."""
    return {"settings": settings(name), "code": code(name)}


@cache
def recipe(source, run, study):
    """The inputs and params from which the rule `source` makes this run's files."""
    names = {"run": run, "study": study, "shard": "any"}
    w = Wildcards(fromdict=names)
    inputs = [file(w) if callable(file) else str(file).format(**names) for file in source.input]
    return inputs, [param(w) if callable(param) else param for param in source.params]


def shared_file(source, run=MAIN, study=None, shard=None):
    """The output of the rule `source`, in the folder of the first run with the same recipe."""
    wanted = recipe(source, run, study)
    runs = (other for other in PLAN.runs if PLAN.has(other, study))
    owner = next(other for other in runs if recipe(source, other, study) == wanted)
    return source.output[0].format(run=owner, study=study, shard=shard)


def shard_files(source, run=MAIN, study=None):
    return [shared_file(source, run, study, shard) for shard in PLAN.shards(run, study)]


def shared(source):
    """As an input: the output of `source` for this job's run, study and shard."""
    return lambda w: shared_file(source, w.get("run", MAIN), w.get("study"), w.get("shard"))


def simulations(runs):
    """As named inputs: the shards of each run's simulation."""
    return {f"runs_{k}": shard_files(rules.simulate, run) for k, run in enumerate(runs)}


def evidence_of(runs):
    """As named inputs: all that judging these runs' claims takes."""
    studied = [(k, run) for k, run in enumerate(runs) if PLAN.has(run, RECIDIVISM)]
    trials = {f"trials_{k}": shard_files(rules.try_methods, run, RECIDIVISM) for k, run in studied}
    return simulations(runs) | trials


def test_shares(runs):
    return [PLAN.has(run, RECIDIVISM) and described(run, RECIDIVISM).test_share for run in runs]


def described(run, study):
    return PLAN.entry(run, study).description


def fits_of(study):
    """As named inputs: the work on a study's splits. An audit alone has none."""
    if not described(MAIN, study).fits:
        return {}
    return {
        "metrics": f"results/studies/{study}/metrics.csv",
        "cases": shared_file(rules.read_cases, MAIN, study),
        "stakes": shared_file(rules.value_cases, MAIN, study),
        "scores": shard_files(rules.score_splits, MAIN, study),
        "trials": shard_files(rules.try_methods, MAIN, study),
    }


def tables_of(w):
    """The files that a study's cases are read from."""
    return [source.path for source in described(w.run, w.study).sources]


@cache
def digest(path, modified):
    """Every run of a study asks for it, so a file is read once until it is `modified`."""
    return sha256(path)


def contents(paths):
    """As a param: the hashes of a user's files, since one moved into place keeps its older time."""
    theirs = (
        path for path in paths if os.path.isfile(path) and Path(path).resolve().parent != PREPARED
    )
    return [digest(path, os.path.getmtime(path)) for path in theirs]


def policy_file(w):
    """A missing file is no input, so that the job can say whose it is."""
    return POLICIES[w.policy] if os.path.isfile(POLICIES[w.policy]) else []


def policy_shards(w):
    """As named inputs: the shards of each of the user's own policies."""
    files = rules.simulate_policy.output
    return {
        f"runs_{k}": expand(files, policy=name, shard=PLAN.shards())
        for k, name in enumerate(POLICIES)
    }


def overwritten(study):
    """As an input: the mark that `nashfair report` left, if it wrote this study's results."""
    mark = OVERWRITTEN.format(study=study)
    return [mark] if os.path.isfile(mark) else []


def absent_figures(w):
    """What an earlier config may have left beside the replication's page."""
    absent = [] if "figure4" in FIGURES else ["figure4"]
    tables = expand("results/tables/{figure}.csv", figure=absent)
    tables += [] if POLICIES else map(str, rules.compare_policies.output)
    return tables + [str(file) for figure in absent for file in getattr(rules, figure).output]


def input_errors():
    """The messages of this run's jobs that stopped on bad input."""
    logs = (log for log in Path("logs").rglob("*.log") if log.stat().st_mtime >= STARTED)
    found = (log.read_text(encoding="utf-8").partition(ERROR_MARK) for log in sorted(logs))
    return [text.strip() for before, mark, text in found if mark and "Traceback" not in before]


onerror:
    # Snakemake's own account of a failure is long, so the cause comes once more at the end.
    for message in dict.fromkeys(input_errors()):
        print(f"\n{ERROR_MARK}{message}", file=sys.stderr)
