# Snakemake is not on conda-forge, so conda supplies Python and pip supplies the rest.
name: nashfair
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - -r requirements.txt
      - -e .
