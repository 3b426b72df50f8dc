# The four-fifths rule on Adult, with and without reading the group.
#   ./run nashfair report config/examples/adult_four_fifths.yaml
studies:
  four_fifths_sex: &adult
    table: results/data/adult.csv
    where: race in ["White", "Black"]
    outcome: {column: income, good: ">50K"}  # stands in for repaying a loan
    groups: [sex]
    features: [age, education_num, capital_gain, capital_loss, hours_per_week,
               workclass, marital_status, occupation, relationship]
    model: logistic
    # Those of adult.yaml. They are value judgements.
    utilities:
      subject: {granted_good: 1.15, granted_bad: 0.95, refused_good: 1, refused_bad: 1}
      institution: {granted_good: 1.09, granted_bad: 0.85, refused_good: 1, refused_bad: 1}
    limits: {impact_ratio: 0.8}
    method: reweighted
    methods: [nwp_optimal]
  four_fifths_race:
    <<: *adult
    groups: [race]
  four_fifths_each:
    <<: *adult
    groups: [race, sex]
    compare: each
