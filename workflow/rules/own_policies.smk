# A user's own policies, from the Python files under `simulation.policies`.


rule simulate_policy:
    """Each replicate's metrics under one such policy, and under the SVM in the same world."""
    input:
        classifier=shared_file(rules.train_classifier),
        population=shared(rules.sample_population),
        file=policy_file,
    output:
        "results/work/policies/{policy}/{shard}.npz",
    log:
        "logs/simulate_policy/{policy}/{shard}.log",
    wildcard_constraints:
        policy=one_of(POLICIES),
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory_for_replicates,
        runtime=minutes_for_replicates,
    params:
        **stage("simulate_policy"),
        path=lambda w: POLICIES[w.policy],
        contents=lambda w: contents([POLICIES[w.policy]]),
    script:
        "../scripts/simulate_policy.py"


# Each policy's differences from the SVM, paired by replicate.
use rule summarise_simulation as compare_policies with:
    input:
        unpack(policy_shards),
        paper=[],
    output:
        "results/tables/policies.csv",
    log:
        "logs/compare_policies.log",
