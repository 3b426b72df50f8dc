studies:
  loans:
    table: past.csv
    id: loan
    columns: {band: '"young" if age <= 30 else "older"'}
    outcome: {column: paid, good: "yes"}
    decision: {column: approved, granted: 1}
    groups: [band]
    score: {column: risk, kind: probability, higher_is: worse, cutoff: 0.25}
    utilities:
      lending: {amount: amount, income: income, interest: 0.2, loss: 0.6, gain: 0.3, harm: 0.3}
    limits: {grant_rate: 0.5, impact_ratio: 0.8}
    method: nwp_optimal
    methods: [nwp, nwp_optimal]
    splits: 1
    resamples: 100
    apply_to: new.csv
