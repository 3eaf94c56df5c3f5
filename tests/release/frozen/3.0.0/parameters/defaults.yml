auroc:
  marker: bili
  patients: [1, 12, 4, 14, 9, 2, 6, 13, 8]
beyond_c: {horizon: 5, seed: 2024, treat_above: 0.2, understatement: 3}
case_study:
  base: [size_group, grade3, 'spline(nodes_capped, knots=0 1 9)']
  marker: spline(pgr_capped, knots=0 41 486)
  node_positive: false
  resamples: 500
  seed: 2024
  tau: 1826
censored_times:
  n: 5000
  patients: [22, 242, 4, 151, 33, 32]
  seed: 2024
  study_years: 8
censoring:
  censoring_rates: [0, 0.2, 0.5, 0.8]
  coefficients: [1.5, 0.75]
  n_jobs: 1
  replicates: 1000
  sample_sizes: [50, 100, 200, 500]
  seed: 2024
  shape: 1.2
classifier:
  predictors: [bili, albumin, protime]
  screening_prevalence: 0.02
  threshold: 0.5
competing:
  competing_effects: [-1, -0.5, 0, 0.5, 1, 1.5, 2]
  competing_shares: [0.05, 0.4]
  effect: 1
  n: 500
  replicates: 250
  seed: 2024
  tau: 3652
coverage:
  advice_sizes: [300, 1000]
  censoring_rates: [0, 0.5, 0.8]
  coefficients: [1.5, 0.75]
  event_counts: [50, 100, 250, 1000]
  n_jobs: 1
  predictor_counts: [2, 5, 10]
  replicates: 2000
  sample_sizes: [50, 100, 250, 500]
  seed: 2024
estimators:
  censoring_rates: [0, 0.2, 0.5, 0.8]
  n_jobs: 1
  patients: [22, 242, 4, 151, 33, 32]
  replicates: 1000
  sample_sizes: [50, 100, 200, 500]
  seed: 2024
horizon:
  censoring_rates: [0, 0.2, 0.5, 0.8]
  coefficients: [1.5, 0.75]
  horizon_shares: [0.1, 0.2, 0.3, 0.5, 0.7, 0.9]
  n: 500
  n_jobs: 1
  replicates: 1000
  seed: 2024
marker:
  base_coefficient: 1.5
  censoring_rates: [0, 0.3, 0.7]
  level: 0.05
  n: 200
  n_jobs: 1
  replicates: 1000
  seed: 2024
  strengths: [0.25, 0.5, 0.75, 1]
misspecification:
  censoring_rates: [0, 0.3, 0.6, 0.8]
  level: 0.05
  n: 300
  n_jobs: 1
  replicates: 1000
  seed: 2024
optimism: {effect: 0.4, n: 200, replicates: 15, resamples: 10, seed: 2024}
other_models:
  censoring_rates: [0, 0.2, 0.5, 0.8]
  horizon: 1
  n: 1000
  replicates: 200
  seed: 2024
  surgery_shape: 0.6
packages: {tau: 5}
pbc:
  add: [log(bili), log(albumin), log(protime)]
  base: [age]
planning:
  add: [log(bili), log(albumin), log(protime)]
  as_is: false
  base: [age]
  event: death
  event_value: []
  missing: []
  n_jobs: 1
  power: 0.8
  replicates: 500
  sample_sizes: [50, 100, 200, 400, 800, 1600, 3200]
  seed: 2024
  time: time
  width: 0.05
prostate:
  add: [hg, sz, sg]
  base: [stage]
report:
  add: [log(bili), log(albumin), log(protime)]
  as_is: false
  base: [age]
  censoring_by: []
  competing_value: []
  event: death
  event_value: []
  missing: []
  predicted: []
  resamples: 500
  risk: []
  seed: 2024
  strata: []
  thresholds: []
  time: time
sensitivity:
  binary_grid: [0, 0.5, 1, 1.5, 2, 2.5, 3]
  censoring_rates: [0, 0.3]
  continuous_grid: [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5]
  correlation: 0.2
  count_grid: [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
  fixed_binary: 0.75
  fixed_continuous: 1.5
  n: 200
  n_jobs: 1
  replicates: 1000
  seed: 2024
  times: weibull
study:
  censoring_rates: [0.2, 0.5, 0.8]
  coefficients: [1.5, 0.75]
  correlation: 0.0
  mechanism: independent
  n_jobs: 1
  predictors: [normal, binary]
  replicates: 1000
  sample_sizes: [100, 400]
  seed: 2024
  times: weibull
