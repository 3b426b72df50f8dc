# Verdicts on the paper's claims, with controls, variants and the trade-off.


rule judge_claims:
    """A verdict on each claim."""
    input:
        unpack(lambda w: evidence_of([CLAIMS])),
    output:
        report(
            "results/tables/claims.csv",
            caption="../report/claims.rst",
            category="Verdicts",
            labels={"file": "claims.csv"},
        ),
    log:
        "logs/judge_claims.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        test_shares=test_shares([CLAIMS]),
        code=code("judge_claims"),
    script:
        "../scripts/judge_claims.py"


# The same under each variant.
use rule judge_claims as judge_variants with:
    input:
        unpack(lambda w: evidence_of(PLAN.variants.values())),
    output:
        "results/tables/sensitivity.csv",
        # The default's rows, and those in which the variant bears on the claim.
        bearing="results/work/main/bearing.csv",
    log:
        "logs/judge_variants.log",
    params:
        variants=lambda w: {name: PLAN.borne_on(run) for name, run in PLAN.variants.items()},
        test_shares=test_shares(PLAN.variants.values()),


# What each part of NWP causes.
use rule tabulate_simulation as compare_controls with:
    input:
        unpack(lambda w: simulations(PLAN.controls.values())),
        paper=shard_files(rules.simulate),
    output:
        "results/tables/controls.csv",
    log:
        "logs/compare_controls.log",
    params:
        others=list(PLAN.controls),


# The simulation over a grid of w_inst and strength.
use rule simulate as sweep_tradeoff with:
    output:
        "results/work/{run}/tradeoff/{shard}.npz",
    log:
        "logs/{run}/sweep_tradeoff/{shard}.log",
    params:
        settings=settings("sweep_tradeoff"),
