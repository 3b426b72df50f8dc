# The guide's study, on synthetic data that make_lending.py writes. See docs/your-study.md.
studies:
  loans:
    table: data/synthetic_loans.csv
    id: id
    columns:
      band: '"lower income" if income < 30000 else "higher income"'
    outcome: {column: status, good: repaid}
    groups: [band]
    score: {column: default_risk, kind: probability, higher_is: worse, cutoff: 0.15}
    utilities:
      lending: {amount: amount, income: income, interest: 0.08, loss: 0.6, gain: 0.1, harm: 0.4}
    currency: EUR
    limits: {grant_rate: 0.3, impact_ratio: 0.8, profit_share: 0.95}
    method: nwp_optimal
    apply_to: data/synthetic_applicants.csv
    what_if:
      no_group_limit: {limits: {impact_ratio: null}}
      harsher: {utilities: {lending: {harm: 0.8}}}
