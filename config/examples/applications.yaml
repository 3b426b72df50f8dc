# A synthetic book with outcomes only for the approved, from make_lending.py. See docs/refused.md.
studies:
  applications:
    table: data/synthetic_applications.csv
    id: id
    decision: {column: today, granted: approved}
    outcome: {column: status, good: repaid}
    groups: [region]
    features: [income, debt_ratio, late_payments]
    utilities:
      lending: {amount: amount, income: income, interest: 0.12, loss: 0.6, gain: 0.3, harm: 0.3}
    currency: EUR
    limits: {grant_rate: today}
