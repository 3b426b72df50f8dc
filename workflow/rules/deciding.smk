# What a study fits on all its rows: the audit, the frozen rule and the new cases' decisions.


rule score_all_rows:
    """The classifier for the audit and for new cases."""
    input:
        cases=shared(rules.read_cases),
    output:
        scores="results/work/main/studies/{study}/all_scores.pkl",
    log:
        "logs/studies/{study}/score_all_rows.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(10),
        runtime=minutes_for_inputs(1),
    params:
        settings=settings("score_all_rows"),
        code=code("score_all_rows"),
    script:
        "../scripts/score_all_rows.py"


rule audit_score:
    """The user's own rule on all rows."""
    input:
        cases=shared(rules.read_cases),
        stakes=shared(rules.value_cases),
        scores=rules.score_all_rows.output.scores,
    output:
        csv="results/studies/{study}/audit.csv",
        kept="results/work/main/studies/{study}/audit.pkl",
    log:
        "logs/studies/{study}/audit_score.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(2),
    params:
        settings=settings("audit_score"),
        code=code("audit_score"),
    script:
        "../scripts/audit_score.py"


rule freeze_rule:
    """The study's method, fitted on all rows, as a file that decides new cases."""
    input:
        cases=shared(rules.read_cases),
        stakes=shared(rules.value_cases),
        scores=rules.score_all_rows.output.scores,
    output:
        kept="results/studies/{study}/rule.json",
    log:
        "logs/studies/{study}/freeze_rule.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(10),
        runtime=minutes_for_inputs(0.5),
    params:
        settings=settings("freeze_rule"),
        code=code("freeze_rule"),
    script:
        "../scripts/freeze_rule.py"


rule decide_new_cases:
    """Each new case, with its decision and why."""
    input:
        cases=shared(rules.read_cases),
        stakes=shared(rules.value_cases),
        scores=rules.score_all_rows.output.scores,
        new_cases=lambda w: user_file(w.study, "apply_to"),
    output:
        csv="results/studies/{study}/decisions.csv",
        kept="results/work/main/studies/{study}/new_cases.pkl",
    log:
        "logs/studies/{study}/decide_new_cases.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(20),
        runtime=minutes_for_inputs(0.5),
    params:
        settings=settings("decide_new_cases"),
        contents=contents("apply_to"),
        code=code("decide_new_cases"),
    script:
        "../scripts/decide_new_cases.py"
