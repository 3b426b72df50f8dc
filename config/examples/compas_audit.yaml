# Audits COMPAS's own decile score on all 7,214 rows, as ProPublica did. With `outcome`, the audit
# has error rates too.
#   ./run nashfair report config/examples/compas_audit.yaml
studies:
  compas_audit:
    table: results/data/compas.csv
    outcome: {column: two_year_recid, good: 0}
    groups: [race]
    reference: {race: Caucasian}
    score: {column: decile_score, kind: rank, higher_is: worse, cutoff: 5}
    labels: {grant: release, refuse: detain, good: no new offence, bad: a new offence}
