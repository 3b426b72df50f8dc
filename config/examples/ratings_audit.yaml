# An audit of recorded decisions, with no score, outcome or utilities: whom did COMPAS rate a low
# risk? It also compares people with like charges and records.
#   ./run nashfair report config/examples/ratings_audit.yaml
studies:
  ratings_audit:
    table: results/data/compas.csv
    columns:
      record: '"none" if priors_count == 0 else "1 to 3" if priors_count <= 3 else "4 or more"'
    decision: {column: score_text, granted: Low, refused: [Medium, High]}
    groups: [race, sex]
    compare: both
    reference: {race: Caucasian, sex: Male}
    within: [c_charge_degree, record]
    labels: {granted: rated low, refused: rated higher}
