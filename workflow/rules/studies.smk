# From a study's table to its report. COMPAS and users' tables take the same path.


rule read_cases:
    """Outcomes, groups, and features or score."""
    input:
        tables=tables_of,
    output:
        "results/work/{run}/studies/{study}/cases.pkl",
    log:
        "logs/{run}/{study}/read_cases.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(15),
        runtime=minutes_for_inputs(0.1),
    params:
        **stage("read_cases"),
        contents=lambda w: contents(tables_of(w)),
    script:
        "../scripts/read_cases.py"


rule value_cases:
    """Utilities and standings, apart from the cases so that new values keep the models."""
    input:
        tables=tables_of,
        cases=shared(rules.read_cases),
    output:
        "results/work/{run}/studies/{study}/stakes.pkl",
    log:
        "logs/{run}/{study}/value_cases.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(15),
        runtime=minutes_for_inputs(0.1),
    params:
        **stage("value_cases"),
    script:
        "../scripts/value_cases.py"


rule draw_splits:
    """The test rows of each split."""
    input:
        cases=shared(rules.read_cases),
    output:
        "results/work/{run}/studies/{study}/splits/{shard}.pkl",
    log:
        "logs/{run}/{study}/draw_splits/{shard}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(5),
    params:
        **stage("draw_splits"),
    script:
        "../scripts/draw_splits.py"


rule score_splits:
    """Each split's classifier, calibrated, and its word on every row."""
    input:
        cases=shared(rules.read_cases),
        splits=shared(rules.draw_splits),
    output:
        "results/work/{run}/studies/{study}/scores/{shard}.pkl",
    log:
        "logs/{run}/{study}/score_splits/{shard}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_splits,
        runtime=minutes_for_splits,
    params:
        **stage("score_splits"),
    script:
        "../scripts/score_splits.py"


rule try_methods:
    """Each method's fitted rule, decisions and metrics on each split."""
    input:
        cases=shared(rules.read_cases),
        stakes=shared(rules.value_cases),
        scores=shared(rules.score_splits),
    output:
        "results/work/{run}/studies/{study}/trials/{shard}.pkl",
    log:
        "logs/{run}/{study}/try_methods/{shard}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(10),
        runtime=minutes_for_inputs(0.5),
    params:
        **stage("try_methods"),
    script:
        "../scripts/try_methods.py"


rule tabulate_metrics:
    """The shards in one table."""
    input:
        trials=lambda w: shard_files(rules.try_methods, MAIN, w.study),
        overwritten=lambda w: overwritten(w.study),
    output:
        "results/studies/{study}/metrics.csv",
    log:
        "logs/studies/{study}/tabulate_metrics.log",
    wildcard_constraints:
        study=one_of(study for study in PLAN.studies if described(MAIN, study).fits),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(2),
    params:
        code=code("tabulate_metrics"),
    script:
        "../scripts/tabulate_metrics.py"


# A rule for each study, since its keys decide which files it has.
for study in PLAN.studies:
    entry, folder = PLAN.entry(MAIN, study), f"results/studies/{study}"
    files = sorted(set(entry.description.results) - {"metrics.csv", "report.html"})

    rule:
        name:
            f"write_report_{study}"
        input:
            overwritten(study),
            entry.files,
            **fits_of(study),
        output:
            [f"{folder}/{file}" for file in files],
            report=report(
                f"{folder}/report.html",
                caption="../report/study.rst",
                category="Studies",
                labels={"study": study},
            ),
        log:
            f"logs/studies/{study}/write_report.log",
        conda:
            ENVIRONMENT
        resources:
            mem_mb=memory_for_inputs(10),
            runtime=minutes_for_inputs(3),
        params:
            settings=lambda w, entry=entry: (entry,),
            contents=lambda w, entry=entry: contents(entry.files),
            code=code("write_report", "nashfair.report.templates", "nashfair.display.templates"),
        script:
            "../scripts/write_report.py"


rule explain_lack:
    """A file that the study can't have fails with the key to add."""
    output:
        "results/studies/{file}",
    log:
        "logs/studies/{file}.log",
    wildcard_constraints:
        file=one_of(PLAN.lacking),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        message=lambda w: f"{ERROR_MARK}There is no {w.file}. {PLAN.lacking[w.file]}",
    shell:
        "echo {params.message:q} >{log:q}; false"


rule studies:
    """Every study's report, without the replication."""
    input:
        expand("results/studies/{study}/report.html", study=PLAN.studies),
