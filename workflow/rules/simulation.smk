# The paper's lending simulation on Adult. `run` is the main config, a variant or a control.


rule select_applicants:
    """The training and test rows of the simulated groups."""
    input:
        adult="results/data/adult.csv",
    output:
        "results/work/{run}/applicants.pkl",
    log:
        "logs/{run}/select_applicants.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage("select_applicants"),
    script:
        "../scripts/select_applicants.py"


rule train_classifier:
    """The bank's SVM, and its margin for everyone."""
    input:
        adult="results/data/adult.csv",
    output:
        "results/work/{run}/classifier.pkl",
    log:
        "logs/{run}/train_classifier.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_inputs(50),
        runtime=minutes_for_classifier,
    params:
        **stage("train_classifier"),
    script:
        "../scripts/train_classifier.py"


rule fit_comparators:
    """Pleiss's and Hardt's rules."""
    input:
        applicants=shared(rules.select_applicants),
        classifier=shared(rules.train_classifier),
    output:
        "results/work/{run}/comparators.pkl",
    log:
        "logs/{run}/fit_comparators.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **stage("fit_comparators"),
    script:
        "../scripts/fit_comparators.py"


rule sample_population:
    """Each replicate's people and incomes."""
    input:
        applicants=shared(rules.select_applicants),
    output:
        "results/work/{run}/population/{shard}.pkl",
    log:
        "logs/{run}/sample_population/{shard}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_replicates,
    params:
        **stage("sample_population"),
    script:
        "../scripts/sample_population.py"


rule simulate:
    """Each replicate's metrics, by policy and epoch."""
    input:
        classifier=shared(rules.train_classifier),
        comparators=shared(rules.fit_comparators),
        population=shared(rules.sample_population),
    output:
        "results/work/{run}/simulation/{shard}.npz",
    log:
        "logs/{run}/simulate/{shard}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_replicates,
        runtime=minutes_for_replicates,
    params:
        **stage("simulate"),
    script:
        "../scripts/simulate.py"


rule tabulate_simulation:
    """The numbers of Figures 1 to 3."""
    input:
        paper=shard_files(rules.simulate),
    output:
        "results/tables/{figure}.csv",
    log:
        "logs/tabulate/{figure}.log",
    wildcard_constraints:
        figure="figure[123]",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        others=[],
        settings=settings("select_applicants"),
        code=code("tabulate_runs"),
    script:
        "../scripts/tabulate_runs.py"


# Means over the replicates, with their intervals.
use rule tabulate_simulation as summarise_simulation with:
    input:
        unpack(policy_shards),
        paper=shard_files(rules.simulate),
    output:
        "results/tables/simulation.csv",
    log:
        "logs/summarise_simulation.log",
    params:
        others=list(POLICIES),
