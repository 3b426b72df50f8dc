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


# Adult keeps UCI's own split as the column `part`. COMPAS loses names, birthdays and case numbers.
for dataset, files in {"adult": RAW_FILES[:2], "compas": RAW_FILES[2:]}.items():

    rule:
        name:
            f"prepare_{dataset}"
        input:
            expand("data/{file}", file=files),
        output:
            f"results/data/{dataset}.csv",
        log:
            f"logs/prepare_{dataset}.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            dataset=dataset,
            code=code("prepare_data"),
        script:
            "../scripts/prepare_data.py"
