# Our extension: lenders that look ahead and bargain over the rate. All worlds share each job.


rule settle_terms:
    """Each world's plans, and Nash's terms on the training rows."""
    input:
        applicants=shared_file(rules.select_applicants),
        classifier=shared_file(rules.train_classifier),
    output:
        "results/work/main/bargaining/terms.pkl",
    log:
        "logs/main/settle_terms.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_terms,
        runtime=minutes_for_terms,
    params:
        **stage("settle_terms"),
    script:
        "../scripts/settle_terms.py"


rule simulate_bargaining:
    """Each replicate's outcome, by world and policy."""
    input:
        classifier=shared(rules.train_classifier),
        population=shared(rules.sample_population),
        terms=rules.settle_terms.output[0],
    output:
        "results/work/main/bargaining/runs/{shard}.pkl",
    log:
        "logs/main/simulate_bargaining/{shard}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_replicates,
        runtime=minutes_for_replicates,
    params:
        **stage("simulate_bargaining"),
    script:
        "../scripts/simulate_bargaining.py"


rule tabulate_bargaining:
    """Means over the replicates, and paired differences, with their intervals."""
    input:
        runs=expand(rules.simulate_bargaining.output, shard=PLAN.shards()),
        terms=rules.settle_terms.output[0],
    output:
        policies="results/tables/bargaining.csv",
        parts="results/tables/bargaining_parts.csv",
        worlds="results/tables/bargaining_worlds.csv",
        loans="results/tables/bargaining_loans.csv",
        people="results/tables/bargaining_people.csv",
        choice="results/tables/bargaining_choice.csv",
    log:
        "logs/tabulate/bargaining.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=settings("select_applicants"),
        code=code("tabulate_bargaining"),
    script:
        "../scripts/tabulate_bargaining.py"
