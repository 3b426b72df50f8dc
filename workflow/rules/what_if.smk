# What if a study's values are wrong: the sweep of gain and harm, and the user's own scenarios.


rule sweep_values:
    """Each method's welfare if `gain` or `harm` is wrong."""
    input:
        cases=shared(rules.read_cases),
        stakes=shared(rules.value_cases),
        scores=all_shards(rules.score_splits),
        trials=all_shards(rules.try_methods),
    output:
        csv="results/studies/{study}/values.csv",
        kept="results/work/main/studies/{study}/values.pkl",
    log:
        "logs/studies/{study}/sweep_values.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(5),
        runtime=minutes_for_inputs(0.5),
    params:
        settings=settings("resample"),
        code=code("sweep_values"),
    script:
        "../scripts/sweep_values.py"


rule answer_scenario:
    """The report's opening table under one scenario."""
    input:
        cases=shared(rules.read_cases),
        stakes=shared(rules.value_cases),
        scores=all_shards(rules.score_splits),
        trials=all_shards(rules.try_methods),
    output:
        "results/work/{run}/studies/{study}/answer.pkl",
    log:
        "logs/{run}/{study}/answer_scenario.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(5),
        runtime=minutes_for_inputs(0.5),
    params:
        settings=settings("resample"),
        code=code("answer_scenario"),
    script:
        "../scripts/answer_scenario.py"


rule tabulate_what_if:
    """The study and its scenarios in one table."""
    input:
        summary=rules.summarise_study.output.kept,
        scenarios=lambda w: [
            shared_file(rules.answer_scenario, run, w.study)
            for run in PLAN.scenarios[w.study].values()
        ],
    output:
        csv="results/studies/{study}/what_if.csv",
        kept="results/work/main/studies/{study}/what_if.pkl",
    log:
        "logs/studies/{study}/tabulate_what_if.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        names=lambda w: list(PLAN.scenarios[w.study]),
        code=code("tabulate_what_if"),
    script:
        "../scripts/tabulate_what_if.py"
