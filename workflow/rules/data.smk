# Raw files, and the two plain tables made from them.

from nashfair.paper.checksums import CHECKSUMS

# Snakemake deletes outputs, whoever put them there. So a raw file that is there is no output.
MOVED = workflow.modifier.path_modifier.replace_prefix  # by a module's `prefix`
ABSENT = [file for file in CHECKSUMS if not os.path.lexists(MOVED(f"data/{file}"))]

# Its path stays a target, as the name of a rule with nothing to do.
for file in sorted(set(CHECKSUMS) - set(ABSENT)):

    rule:
        name:
            f"data/{file}"
        input:
            f"data/{file}",


rule download_file:
    """Runs on the submit host, since compute nodes often have no network."""
    output:
        "data/{file}",
    log:
        "logs/download_file/{file}.log",
    wildcard_constraints:
        file=one_of(ABSENT),
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/download_file.py"


rule prepare_adult:
    """One table, with the column `part` for UCI's own split."""
    input:
        train="data/adult.data",
        test="data/adult.test",
    output:
        "results/data/adult.csv",
    log:
        "logs/prepare_adult.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code("prepare_adult"),
    script:
        "../scripts/prepare_adult.py"


rule prepare_compas:
    """Drops names, dates of birth and case numbers."""
    input:
        "data/compas-scores-two-years.csv",
    output:
        "results/data/compas.csv",
    log:
        "logs/prepare_compas.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=code("prepare_compas"),
    script:
        "../scripts/prepare_compas.py"
