# The paper's study, controls and variants, and then every default. Put your changes in a file of
# your own and pass it with --configfile. config/README.md describes every key.

studies:
  compas:
    table: results/data/compas.csv
    # ProPublica's filter, then the paper's subgroup, then the two groups compared. ProPublica also
    # leaves out traffic offences, of which the file has none.
    where: >-
      abs(days_b_screening_arrest) <= 30 and is_recid != -1 and not missing(score_text)
      and age <= 35 and priors_count < 3
      and race in ["African-American", "Caucasian"]
    outcome: {column: two_year_recid, good: 0}
    groups: [race]
    features: [age, priors_count, juv_fel_count, juv_misd_count, juv_other_count,
               sex, c_charge_degree]
    model: svm
    method: nwp
    methods: [nwp, nwp_blind, nwp_balanced, calibrated_eq_odds, eq_odds]  # those of Figure 4
    labels: {grant: release, refuse: detain, good: no new offence, bad: a new offence, subject: defendant, institution: society}
    # Value judgements, not measurements: see docs/method.md.
    utilities:
      terms:
        over_policing: 0.25
        promise: >-
          ((35 - age) / 17 + (1 - priors_count / 3)) / 2
          * (1 + over_policing * (race == "African-American"))
      subject: {granted_good: 1 + 0.5 * promise, granted_bad: 0.9, refused_good: 0.8, refused_bad: 0.8}
      institution: {granted_good: 1 + 0.25 * promise, granted_bad: 0.4, refused_good: 0.9, refused_bad: 1}

# A control or a variant is a name, and the keys above that it changes.
controls:
  strength_0: {nwp: {strength: 0}}
  no_weight_update: {nwp: {fairness_rate: 0, welfare_rate: 0}}
  fairness_step_only: {nwp: {welfare_rate: 0}}
  welfare_step_only: {nwp: {fairness_rate: 0}}

variants:
  deltas_reading: {nwp: {reading: deltas}}
  goal_fairness: {nwp: {goal: fairness}}
  goal_welfare: {nwp: {goal: welfare}}
  goal_profit: {nwp: {goal: profit}}
  group_blind: {nwp: {group_blind: true}}
  strength_0.25: {nwp: {strength: 0.25}}
  strength_1: {nwp: {strength: 1}}
  no_feedback: {simulation: {feedback: 0}}
  noisier_outcomes: {simulation: {outcome_noise: 2}}
  binding_budget: {simulation: {lend_fraction: 0.03}}
  50_epochs: {simulation: {epochs: 50}}
  1000_people: {simulation: {population: 1000}}
  pleiss_fnr_cost: {pleiss: {cost: fnr}}
  compas_no_race_term: {studies: {compas: {utilities: {terms: {over_policing: 0}}}}}
  compas_milder_harm: {studies: {compas: {utilities: {institution: {granted_bad: 0.7}}}}}
  compas_harsher_harm: {studies: {compas: {utilities: {institution: {granted_bad: 0.2}}}}}
  compas_unfiltered:
    studies:
      compas:
        where: age <= 35 and priors_count < 3 and race in ["African-American", "Caucasian"]

# docs/make_reference.py writes all that follows.
seed: 0
svm: {kernel: linear, C: 1.0, gamma: 0.5, max_iterations: 10000000, class_weight: none}
pleiss: {cost: weighted}
nwp: {goal: mixed, reading: expected, strength: 0.5, institution_weight: 0.5, group_blind: false,
  fairness_rate: 0.5, welfare_rate: 0.3, pseudo_cases: 5, weight_limit: 10}
data_sources: [publisher, package]
data_timeout: 30
publisher_urls: {adult: 'https://archive.ics.uci.edu/static/public/2/adult.zip', compas: 'https://raw.githubusercontent.com/propublica/compas-analysis/bafff5da3f2e45eca6c2d5055faad269defd135a/compas-scores-two-years.csv',
  fico: 'https://raw.githubusercontent.com/fairmlbook/fairmlbook.github.io/a76b9802cd20d599ce0669ab60e4cd8ae14ddc79/code/creditscore/data/'}
shards: {replicates: 1000, splits: 50}
simulation:
  population: 100
  epochs: 6
  replicates: 1000
  feedback: 1.0
  outcome_noise: 1.0
  lend_fraction: 1.0
  groups: [White, Black]
  features: [age, education_num, capital_gain, capital_loss, hours_per_week, workclass, marital_status,
    occupation, relationship, sex]
  incomes: {noise: 0.25, lowest: 100, highest: 1000}
  standing_unit: 1000
  requests: {mean: 0.3, spread: 0.1, lowest: 0.01, highest: 1}
  lending: {interest: 0.3, loss: 0.5, gain: 0.5, harm: 0.15}
  bargain:
    rates: [0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5]
    price_response: 0
    rival: false
  policies: {}
evidence:
  splits: 50
  tradeoff:
    institution_weights: [0.05, 0.2, 0.35, 0.5, 0.75, 1]
    strengths: [0.25, 0.5, 0.75, 1]
  bargaining:
    populations: 200
    institution_weights: [0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65,
      0.7, 0.75, 0.8, 0.85, 0.9, 0.95]
    markups: [-0.01, 0, 0.01, 0.02, 0.03, 0.04, 0.05]
    cutoffs: [-0.5, -0.4, -0.3, -0.2, -0.1, 0, 0.1]
    steps: 50
    worlds:
      rival:
        simulation:
          bargain: {rival: true}
      no_feedback:
        simulation: {feedback: 0}
      12_epochs:
        simulation: {epochs: 12}
      price_response:
        simulation:
          bargain: {price_response: 1}
      binding_budget:
        simulation: {lend_fraction: 0.03}
study_defaults:
  splits: 3
  test_share: 0.3
  epochs: 1
  method: nwp_optimal
  methods: [nwp, nwp_blind, nwp_balanced, calibrated_eq_odds, eq_odds, nwp_optimal, reweighted, most_profit]
  model: logistic
  balance: {steps: 100, rate: 2.0}
  optimal: {institution_weight: 0.5, aversion: 1}
  limits: {no_group_worse_off: false, confidence: 0.95}
  refused_risk: [1, 4]
  small_group: 20
  resamples: 1000
  frontier:
    institution_weights: [0.05, 0.2, 0.35, 0.5, 0.75, 1]
    strengths: [0.25, 0.5, 1]
  simulation: {population: 1000, replicates: 200}
