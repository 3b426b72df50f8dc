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

from nashfair.errors import ERRORS_FILE, InputError
from nashfair.rules.limits import Limits
from nashfair.paper.checksums import sha256
from support.configuration import refuse_repeated_keys, resolved
from support.fingerprint import fingerprint
from support.job import ERROR_MARK
from support.plan import CLAIMS, MAIN, RECIDIVISM, Plan, canonical


def hand_over(messages):
    """To `nashfair report`, which shows them without Snakemake's own account."""
    if path := os.environ.get(ERRORS_FILE):
        Path(path).write_text(f"\n{ERROR_MARK}".join(messages), encoding="utf-8")


# A `module` statement's config takes the place of the defaults and of the command line's.
given = config if workflow.modifier.skip_configfile else workflow.config_settings.overwrite_config
try:
    for config_file in workflow.overwrite_configfiles:
        refuse_repeated_keys(config_file)
    config = resolved(config, given)
    PLAN = Plan(config)
except InputError as error:
    hand_over([str(error)])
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


def settings(stage):
    """The part of the config that a stage reads; see scripts/support/stages.py."""
    return lambda w: PLAN.settings(stage, w.get("run", MAIN), w.get("study"))


def code(script, *also):
    """As a param: the fingerprint of a job's code, taken only if the run needs the rule."""
    return lambda w: fingerprint(script, *also)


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


def all_shards(source):
    """As an input: every shard of the output of `source` for this job's run and study."""
    return lambda w: shard_files(source, w.get("run", MAIN), w.get("study"))


def simulations(runs):
    """As named inputs: the shards of each run's simulation."""
    return {f"runs_{k}": shard_files(rules.simulate, run) for k, run in enumerate(runs)}


def evidence_of(runs):
    """As named inputs: all that judging these runs' claims takes."""
    studied = [(k, run) for k, run in enumerate(runs) if PLAN.has(run, RECIDIVISM)]
    trials = {f"trials_{k}": shard_files(rules.try_methods, run, RECIDIVISM) for k, run in studied}
    return simulations(runs) | trials


def test_shares(runs):
    return [
        PLAN.has(run, RECIDIVISM) and PLAN.config(run, RECIDIVISM)["test_share"] for run in runs
    ]


def user_file(study, key, run=MAIN):
    """The path under this key of the study, or no input if it has none."""
    path = PLAN.config(run, study).get(key)
    return os.path.expanduser(path) if path else []


@cache
def digest(path, modified):
    """Every run of a study asks for it, so a file is read once until it is `modified`."""
    return sha256(path)


def contents(key):
    """As a param: the hash of a user's file, since one moved into place keeps its older time."""

    def param(w):
        path = user_file(w.study, key, w.get("run", MAIN))
        theirs = path and os.path.isfile(path) and Path(path).resolve().parent != PREPARED
        return digest(path, os.path.getmtime(path)) if theirs else None

    return param


def policy_file(w):
    """A missing file is no input, so that the job can say whose it is."""
    return POLICIES[w.policy] if os.path.isfile(POLICIES[w.policy]) else []


def policy_contents(w):
    return (path := policy_file(w)) and digest(path, os.path.getmtime(path))


def policy_shards(w):
    """As named inputs: the shards of each of the user's own policies."""
    files = rules.simulate_policy.output
    return {
        f"policy_{k}": expand(files, policy=name, shard=PLAN.shards())
        for k, name in enumerate(POLICIES)
    }


def optional_parts(w):
    """For each part that a report can lack: whether this study has it, its maker and its figures."""
    study = PLAN.config(MAIN, w.study)
    kernel = PLAN.settings("score_all_rows", MAIN, w.study).get("svm", {}).get("kernel")
    return {
        "audit": ("score" in study, rules.audit_score, []),
        "simulation": ("lending" in study["utilities"], rules.simulate_study, ["outlook"]),
        "limits": (bool(Limits(**study.get("limits", {})).given), rules.price_limits, []),
        "values": ("lending" in study["utilities"], rules.sweep_values, []),
        "what_if": (bool(study.get("what_if")), rules.tabulate_what_if, []),
        "rule": (kernel != "rbf", rules.freeze_rule, []),
        "new_cases": ("apply_to" in study, rules.decide_new_cases, []),
    }


def report_parts(w):
    """As named inputs: the parts of a report that depend on what the study has."""
    study = PLAN.config(MAIN, w.study)
    files = [user_file(w.study, key) for key in ("table", "test", "apply_to") if key in study]
    parts, figures = {"files": files}, ["gains", "frontier", "nwp_sweep"]
    for name, (present, source, drawn) in optional_parts(w).items():
        if present:
            parts[name] = source.output.kept
            figures += drawn
    return parts | {"figures": expand(rules.plot_study.output, study=w.study, figure=figures)}


def absent_parts(w):
    """As the param `obsolete`: what an earlier config may have left beside a study's report."""
    files = []
    for present, source, drawn in optional_parts(w).values():
        if not present:
            files += expand(source.output, study=w.study)
            files += expand(rules.plot_study.output, study=w.study, figure=drawn)
    return list(map(str, files))


def absent_figures(w):
    """The same for the replication's page."""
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
    messages = list(dict.fromkeys(input_errors()))
    hand_over(messages)
    for message in messages:
        print(f"\n{ERROR_MARK}{message}", file=sys.stderr)
