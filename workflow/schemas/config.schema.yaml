# config/README.md's reference is made from this file: python docs/make_reference.py
# The choices of `methods` and `method` are filled in from the registry of methods.
$schema: https://json-schema.org/draft/2020-12/schema

$defs:
  count: &count {type: integer, minimum: 1}
  positive: &positive {type: number, exclusiveMinimum: 0}
  size: &size {type: number, minimum: 0}
  share: &share {type: number, minimum: 0, maximum: 1}
  part: &part {type: number, exclusiveMinimum: 0, maximum: 1}
  names: &names {type: array, items: {type: string}, minItems: 1, uniqueItems: true}
  expression: &expression {type: [string, number]}
  labels: &labels
    type: [string, number, boolean, array]
    items: {type: [string, number, boolean]}
  file: &file
    type: string
    pattern: "^[^{}]+$"
    errorMessage: Snakemake takes braces in a path for a wildcard, so rename the file
  section: &section {type: object, additionalProperties: false}
  named: &named
    type: object
    propertyNames:
      pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$"
      errorMessage: A name becomes a folder, so use only letters, digits, _, . and -

  svm: &svm
    <<: *section
    properties:
      kernel: {enum: [linear, rbf], description: "The SVM's kernel."}
      C: {<<: *positive, description: "The penalty on hinge loss."}
      gamma: {<<: *positive, description: "The width of `rbf`. It has no effect on `linear`."}
      class_weight:
        enum: [none, balanced]
        description: "`balanced` makes both outcomes count equally. Use it if one is so rare that the SVM grants everyone."
      max_iterations: {<<: *count, description: "A fit that has not converged by then is an error."}
  pleiss: &pleiss
    <<: *section
    properties:
      cost: {enum: [weighted, fpr, fnr], description: "What calibrated equalized odds equalises."}
  nwp: &nwp
    <<: *section
    properties:
      goal:
        enum: [mixed, fairness, welfare, profit]
        description: "The policy goal. `profit` sets `strength` and `institution_weight` to 1."
      reading: {enum: [expected, deltas], description: "The reading of Eq. 2 and 3."}
      strength: {<<: *share, description: "λ. At 0 the classifier decides, at 1 welfare does."}
      institution_weight: {<<: *part, description: "w_inst. At 1 the subject does not count."}
      group_blind: {type: boolean, description: "Keep every group weight at 1."}
      fairness_rate: {<<: *size, maximum: 100, description: "η_f. 0 turns f_fairness off."}
      welfare_rate: {<<: *share, description: "η_w. 0 turns f_welfare off."}
      pseudo_cases: {<<: *size, description: "Shrinks a group's error rates toward everyone's."}
      weight_limit: {type: number, minimum: 1, description: "Group weights stay within this factor of 1."}
  rates: &rates
    interest: {<<: *positive, maximum: 2, description: "The bank's gain on a repaid loan, as a share of it: 0.08 for 8%."}
    loss: {<<: *part, description: "The bank's loss on a default, as a share of the loan."}
    gain: {<<: *size, description: "The borrower's gain from a repaid loan, as a share of it."}
    harm: {<<: *size, description: "The borrower's loss on a default, as a share of the loan."}
  dynamics: &dynamics
    population: {type: integer, minimum: 2, description: "People in each replicate."}
    epochs: {<<: *count, description: "Rounds of lending."}
    replicates: {<<: *count, description: "Independent runs."}
    feedback: {<<: *size, description: "κ: how far a change in log income moves the margin."}
    outcome_noise: {<<: *positive, description: "σ: the noise between margin and outcome."}
    lend_fraction: {<<: *positive, description: "The most that the bank lends in an epoch, as a share of its capital."}
  grid: &grid
    <<: *section
    properties:
      institution_weights: {type: array, items: *part, minItems: 1, uniqueItems: true, description: "The values of w_inst to sweep."}
      strengths: {type: array, items: *share, minItems: 1, uniqueItems: true, description: "The values of λ to sweep."}
  cells: &cells
    <<: *section
    required: [granted_good, granted_bad, refused_good, refused_bad]
    properties:
      granted_good: *expression
      granted_bad: *expression
      refused_good: *expression
      refused_bad: *expression
  study_options: &study_options
    splits: {<<: *count, description: "How many times the rows are split into training and test rows."}
    test_share: {type: number, exclusiveMinimum: 0, maximum: 0.9, description: "The share of rows that are test rows."}
    epochs: {type: integer, minimum: 0, description: "M: how often τ is applied to the training rows."}
    methods:
      type: array
      minItems: 1
      uniqueItems: true
      description: The methods compared with the baseline.
    balance:
      <<: *section
      properties:
        steps: {<<: *count, description: "How often `nwp_balanced` repeats f_fairness; 100 if not set."}
        rate: {<<: *positive, maximum: 100, description: "Its η_f; 2 if not set."}
    model: {enum: [svm, logistic], description: "What is trained on `features`."}
    method:
      description: The method that `rule.json` holds, and that decides the cases of `apply_to`.
    optimal:
      <<: *section
      properties:
        institution_weight: {<<: *share, description: "w_inst of `nwp_optimal`. At 0 only people count, and at 1 only the institution."}
        aversion: {<<: *size, maximum: 100, description: "η. At 0 money is added up, at 1 its logarithm, and as it grows only the worst off count."}
    limits:
      <<: *section
      properties:
        grant_rate: {type: number, description: "The largest share of cases that any method may grant."}
        amount_per_case: {type: number, description: "The most that any method may lend for each applicant, granted or not."}
        impact_ratio: {type: number, description: "The least that a group's grant rate may be, as a share of the highest. The four-fifths rule is 0.8."}
        fpr_gap: {type: number, description: "The largest gap between groups in the share of bad cases granted."}
        fnr_gap: {type: number, description: "The largest gap between groups in the share of good cases refused."}
        no_group_worse_off: {type: boolean, description: "Every group must gain at least what it gains under the baseline."}
        profit_share: {type: number, description: "The share that the institution keeps of the most that the other limits allow it."}
    small_group: {<<: *size, description: "A group's rate is judged if it rests on so many of a split's test rows. Group limits bind the groups with so many training rows."}
    resamples: {type: integer, minimum: 100, description: "Bootstrap resamples behind the report's intervals."}
    frontier: *grid
    simulation:
      <<: *section
      properties: *dynamics

<<: *section
properties:
  seed: {type: integer, minimum: 0, description: "Fixes every random draw."}
  data_mirror: {type: string, description: "A folder that holds the raw files. It is tried first."}
  data_sources:
    type: array
    items: {enum: [publisher, package]}
    description: Where to get the raw files, in order.
  data_timeout: {<<: *positive, description: "Seconds of silence after which a server is given up."}
  publisher_urls:
    <<: *section
    properties:
      adult: {type: string, description: "The address of UCI's zip archive."}
      compas: {type: string, description: "The address of ProPublica's file."}
      fico: {type: string, description: "The address of the folder that holds the three TransRisk tables."}
  shards:
    <<: *section
    properties:
      replicates: {<<: *count, description: "The most replicates in one job. Large populations get fewer."}
      splits: {<<: *count, description: "The most splits in one job."}
  svm: *svm
  pleiss: *pleiss
  nwp: *nwp

  simulation:
    <<: *section
    properties:
      <<: *dynamics
      groups: {<<: *names, minItems: 2, description: "Races in Adult, drawn in equal numbers. Ratios are the last over the first."}
      features: {<<: *names, description: "The columns of Adult that the SVM sees."}
      incomes:
        <<: *section
        properties:
          noise: {<<: *positive, description: "The standard deviation added to the 0/1 income label."}
          lowest: {<<: *positive, description: "The lowest income in each population."}
          highest: {<<: *positive, description: "The highest."}
      standing_unit: {<<: *positive, description: "The income at which standing is 1."}
      requests:
        <<: *section
        properties:
          mean: {<<: *positive, description: "The mean request, as a share of income."}
          spread: {<<: *size, description: "Its standard deviation."}
          lowest: {<<: *positive, description: "The smallest share requested."}
          highest: {<<: *positive, description: "The largest."}
      lending:
        <<: *section
        properties: *rates
      bargain:
        <<: *section
        properties:
          rates: {type: array, items: {<<: *size, maximum: 2}, minItems: 1, uniqueItems: true, description: "The interest rates that the policy `bargain` may offer."}
          price_response: {<<: *size, description: "β: how far a loan's margin falls for each unit that its rate is above `interest`."}
          rival: {type: boolean, description: "Whoever the SVM would approve can borrow elsewhere at `interest`."}
      policies:
        <<: *named
        additionalProperties: *file
        description: Your own policies, each a name and a Python file. The file is run as code, like a Snakefile.

  study_defaults:
    <<: *section
    properties: *study_options

  studies:
    <<: *named
    additionalProperties:
      <<: *section
      required: [table, outcome, groups, utilities]
      oneOf: [{required: [features]}, {required: [score]}]
      errorMessage: Give either `features`, to train a model, or your own `score`, but not both
      properties:
        <<: *study_options
        table: {<<: *file, description: "A CSV, TSV, xlsx or Parquet file, relative to the folder that you run in."}
        encoding: {type: string, description: "The encoding of text files, if not UTF-8: `cp1252`, say."}
        decimal: {enum: [".", ","], description: "The decimal mark. Needed only if the file leaves it in doubt."}
        sheet: {type: string, description: "The worksheet. Needed only if several have the study's columns."}
        test: {<<: *file, description: "A later period's file to judge on, in place of random splits."}
        test_sheet: {type: string, description: "Its worksheet, if several have the columns."}
        id: {type: string, description: "The column that identifies a case. A lot follows it, and errors quote it."}
        columns:
          type: object
          additionalProperties: *expression
          description: Derived columns, of numbers or of text. Each can be used wherever a column can.
        missing:
          <<: *labels
          type: [string, number, boolean, array, object]
          additionalProperties: *labels
          description: "Further ways in which the file writes no value: `[unknown, -999]` for all columns, or `{bureau: [0]}` by column."
        where: {type: string, description: "A condition that rows must meet."}
        outcome:
          <<: *section
          required: [column, good]
          properties:
            column: {type: string, description: "The outcome. A blank means that it is not known."}
            good: {<<: *labels, description: "The label, or labels, of the good outcome."}
            bad: {<<: *labels, description: "Those of the bad outcome. Needed only if there are several."}
        groups: {<<: *names, description: "The group column. Several mean their intersections."}
        features: {<<: *names, description: "Columns to train the model on."}
        categorical: {<<: *names, description: "Those features whose numbers are codes."}
        score:
          <<: *section
          required: [column, kind, higher_is]
          properties:
            column: {type: string, description: "Your own score, in place of `features`."}
            kind: {enum: [probability, margin, rank], description: "A probability is taken as given; the others are calibrated. A margin is a classifier's signed distance or log odds, and its size counts. Points and deciles are a rank."}
            higher_is: {enum: [better, worse], description: "The score's direction."}
            cutoff: {type: number, description: "The first value of the high side: with `worse` and 5, 5 and up are refused."}
        utilities:
          <<: *section
          oneOf:
            - {required: [lending], not: {anyOf: [{required: [subject]}, {required: [institution]}]}}
            - {required: [subject, institution], not: {required: [lending]}}
          errorMessage: Give either `lending`, or both `subject` and `institution`
          properties:
            lending:
              <<: *section
              required: [amount, income, interest, loss]
              properties:
                amount: {<<: *expression, description: "The loan, as a column or an expression."}
                income: {<<: *expression, description: "The borrower's income, in the same unit."}
                interest: {<<: *expression, description: "The bank's gain on a repaid loan, as a share of it: 0.08 for 8%, or an expression."}
                loss: {<<: *expression, description: "The bank's loss on a default, as a share of the loan."}
                gain: {<<: *expression, description: "The borrower's gain from a repaid loan, as a share of it. If not set, the simulation's."}
                harm: {<<: *expression, description: "The borrower's loss on a default, as a share of the loan. If not set, the simulation's."}
            subject: {<<: *cells, description: "`granted_good`, `granted_bad`, `refused_good` and `refused_bad`, each a positive number or an expression."}
            institution: {<<: *cells, description: "The same four cells for the institution."}
            terms:
              type: object
              additionalProperties: *expression
              description: Named expressions, for use inside the others.
        standing: {<<: *expression, description: "Income or the like, for f_welfare. `lending` implies its income."}
        what_if:
          <<: *named
          additionalProperties: {type: object}
          description: Named scenarios, each with the keys of this study that it changes.
        labels:
          <<: *section
          properties:
            grant: {type: string, description: "The report's verb for a grant, such as `release`."}
            refuse: {type: string, description: "Its verb for a refusal, such as `detain`."}
            granted: {type: string, description: "The participle of `grant`, if it is irregular."}
            refused: {type: string, description: "The participle of `refuse`, if it is irregular."}
            good: {type: string, description: "The good outcome, such as `no new offence`."}
            bad: {type: string, description: "The bad outcome."}
            subject: {type: string, description: "The person who is decided on, such as `defendant`."}
            institution: {type: string, description: "Who decides, such as `society` or `the bank`."}
        apply_to: {<<: *file, description: "A file of new cases to decide."}
        apply_to_sheet: {type: string, description: "Its worksheet, if several have the columns."}
        svm: {<<: *svm, description: "Overrides the section `svm` for this study."}
        nwp: {<<: *nwp, description: "Overrides the section `nwp` for this study."}
        pleiss: {<<: *pleiss, description: "Overrides the section `pleiss` for this study."}

  evidence:
    <<: *section
    properties:
      splits: {type: integer, minimum: 2, description: "The splits of COMPAS behind its two claims."}
      tradeoff: *grid
      bargaining:
        <<: *section
        properties:
          populations: {<<: *count, description: "How many populations of training rows the terms are chosen on."}
          institution_weights: {type: array, items: *share, minItems: 1, uniqueItems: true, description: "The values of w among which Nash's is chosen."}
          markups: {type: array, items: {type: number}, minItems: 1, uniqueItems: true, description: "What may be added to `interest` to make the best flat rate."}
          cutoffs: {type: array, items: {type: number}, minItems: 1, uniqueItems: true, description: "The margins among which the flat rate's cut-off is chosen."}
          steps: {type: integer, minimum: 10, description: "How fine the grid of backward induction is. Time grows with its cube."}
          worlds:
            <<: *named
            description: "Named overrides of `simulation`, in each of which the parties bargain anew. They may change `epochs`, `feedback`, `outcome_noise`, `lend_fraction`, `requests`, `lending` and `bargain`."
            additionalProperties:
              <<: *section
              properties:
                simulation:
                  <<: *section
                  properties: {epochs: {}, feedback: {}, outcome_noise: {}, lend_fraction: {}, requests: {}, lending: {}, bargain: {}}
  controls:
    <<: *named
    additionalProperties: {type: object}
    description: Named overrides of this config that switch parts of NWP off.
  variants:
    <<: *named
    additionalProperties: {type: object}
    description: Named overrides of this config, under each of which every claim is judged again.
