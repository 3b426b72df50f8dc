# Liu et al. (2018) on the FICO tables. The target is `fico`, which is not part of `all`.


rule tabulate_fico:
    """The four policies, and the same beside every cut-off."""
    input:
        totals="data/fico/totals.csv",
        cumulative="data/fico/transrisk_cdf_by_race_ssa.csv",
        defaults="data/fico/transrisk_performance_by_race_ssa.csv",
    output:
        policies="results/tables/fico.csv",
        curves="results/tables/fico_curves.csv",
    log:
        "logs/tabulate/fico.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code("tabulate_fico"),
    script:
        "../scripts/tabulate_fico.py"
