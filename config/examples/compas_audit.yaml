# Audits COMPAS's own decile score on all 7,214 rows, as ProPublica did.
#   ./run nashfair report config/examples/compas_audit.yaml
studies:
  compas_audit:
    table: results/data/compas.csv
    outcome: {column: two_year_recid, good: 0}
    groups: [race]
    score: {column: decile_score, kind: rank, higher_is: worse, cutoff: 5}
    labels: {grant: release, refuse: detain, good: no new offence, bad: a new offence, subject: defendant, institution: society}
    # Those of the study `compas`, with a promise of 0.5 for everyone. They are value judgements.
    utilities:
      subject: {granted_good: 1.25, granted_bad: 0.9, refused_good: 0.8, refused_bad: 0.8}
      institution: {granted_good: 1.125, granted_bad: 0.4, refused_good: 0.9, refused_bad: 1}
