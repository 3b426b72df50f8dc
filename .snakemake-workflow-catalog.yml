# How the Snakemake workflow catalog describes this workflow.
usage:
  mandatory-flags:
    desc: >-
      No flag is needed. Run the workflow from a clone, with nashfair installed beside Snakemake:
      it can't be deployed as a module from its git URL.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
