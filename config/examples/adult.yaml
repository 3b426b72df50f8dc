# Adult by race and by sex. An income above 50K stands in for repaying a loan.
#   ./run nashfair report config/examples/adult.yaml
shards: {splits: 4}

studies:
  adult_race: &adult
    table: results/data/adult.csv
    where: race in ["White", "Black"]
    outcome: {column: income, good: ">50K"}
    groups: [race]
    features: [age, education_num, capital_gain, capital_loss, hours_per_week,
               workclass, marital_status, occupation, relationship, sex]
    model: svm
    splits: 15
    # About the simulation's stakes for a loan of 0.3 times income. They are value judgements.
    utilities:
      subject: {granted_good: 1.15, granted_bad: 0.95, refused_good: 1, refused_bad: 1}
      institution: {granted_good: 1.09, granted_bad: 0.85, refused_good: 1, refused_bad: 1}
  adult_sex:
    <<: *adult
    where: null
    groups: [sex]
