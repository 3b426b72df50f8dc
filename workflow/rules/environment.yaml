# What jobs run in under `--sdm conda`, at the versions of requirements.txt. Snakemake installs a
# copy of this file, so it can name no other. Jobs find nashfair itself where Snakemake found it.
# docs/make_reference.py writes all that follows.
channels:
- conda-forge
dependencies:
- python=3.13
- pip
- pip:
  - fairlearn==0.15.0
  - highspy==1.16.1
  - jinja2==3.1.6
  - jsonschema==4.26.0
  - matplotlib==3.11.2
  - msgspec==0.23.0
  - numpy==2.5.5
  - pandas==3.1.2
  - pooch==1.9.0
  - pyarrow==27.0.0
  - python-calamine==0.11.0
  - pyyaml==6.0.5
  - scikit-learn==1.10.0
  - scipy==1.18.1
  - sqlglot==30.41.0
  - threadpoolctl==3.8.0
  - tqdm==4.70.2
