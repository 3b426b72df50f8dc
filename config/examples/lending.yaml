# The same synthetic loans as loans.yaml, with no limits, where NWP changes almost nothing.
studies:
  synthetic_loans:
    table: data/synthetic_loans.csv
    outcome: {column: status, good: repaid}
    groups: [region, sex]
    score: {column: default_risk, kind: probability, higher_is: worse, cutoff: 0.15}
    utilities:
      lending: {amount: amount, income: income, interest: 0.08, loss: 0.6, gain: 0.1, harm: 0.4}
    apply_to: data/synthetic_applicants.csv
    method: nwp
