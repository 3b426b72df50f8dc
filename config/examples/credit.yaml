# 4,454 real consumer loans, collected by Lluís Belanche and published in R's `modeldata`. Save
#   https://raw.githubusercontent.com/vincentarelbundock/Rdatasets/1c97ab8a1df2469762e635481ba27cf4e80e3e51/csv/modeldata/credit_data.csv
# as data/credit_data.csv, then:
#   ./run nashfair report config/examples/credit.yaml
studies:
  credit:
    table: data/credit_data.csv
    columns:
      age_band: '"25 or under" if Age <= 25 else "over 25"'
      yearly_income: 12 * Income  # Income is taken as monthly
    where: not missing(Income) and Amount < 24 * Income
    outcome: {column: Status, good: good}
    groups: [age_band]
    features: [Seniority, Home, Time, Records, Job, Expenses, Income, Assets, Debt, Amount, Price]
    model: logistic
    splits: 30
    # The file has no rates or losses. All four terms are value judgements.
    utilities:
      lending: {amount: Amount, income: yearly_income, interest: 0.2, loss: 0.6, gain: 0.3, harm: 0.3}
    limits: {grant_rate: 0.3, impact_ratio: 0.8, profit_share: 0.95}
    method: reweighted  # `nwp_optimal`, a rival, would read the age
    reasons:  # the words that an applicant reads
      Seniority: Time in present job
      Home: Type of home
      Time: Term of the loan
      Records: Credit record
      Job: Type of job
      Amount: Amount asked for
      Price: Price of the purchase
    what_if:
      no_group_limit: {limits: {impact_ratio: null}}
      harsher: {utilities: {lending: {gain: 0.1, harm: 0.45}}}
