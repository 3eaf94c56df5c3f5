auroc: {marker: some text, patients: 312}
beyond_c: {horizon: 10, seed: 4294967295, treat_above: 0.5, understatement: 20}
case_study: {base: 'age, log(x + 1)', marker: some text, node_positive: false, resamples: 100000,
  seed: 4294967295, tau: 2600}
censored_times: {n: 200000, patients: 312, seed: 4294967295, study_years: 100}
censoring: {censoring_rates: 0.99, coefficients: 10, n_jobs: 1024, replicates: 1000000,
  sample_sizes: 1000000, scheduler: some text, seed: 64, shape: 20}
classifier: {predictors: 'age, log(x + 1)', screening_prevalence: 0.999, threshold: 0.9}
competing: {competing_effects: 3, competing_shares: 0.7, effect: 3, n: 1000000, replicates: 1000000,
  seed: 64, tau: 4000}
coverage: {advice_sizes: 100000, censoring_rates: 0.98, coefficients: 10, event_counts: 50000,
  n_jobs: 1024, predictor_counts: 50, replicates: 1000000, sample_sizes: 1000000,
  scheduler: some text, seed: 64}
estimators: {censoring_rates: 0.9, n_jobs: 64, patients: 312, replicates: 100000,
  sample_sizes: 5000, scheduler: some text, seed: 4294967295}
horizon: {censoring_rates: 0.99, coefficients: 10, horizon_shares: 0.99, n: 1000000,
  n_jobs: 1024, replicates: 1000000, scheduler: some text, seed: 64}
marker: {base_coefficient: 10, censoring_rates: 0.99, level: 0.5, n: 1000000, n_jobs: 1024,
  replicates: 1000000, scheduler: some text, seed: 64, strengths: 10}
misspecification: {censoring_rates: 0.99, level: 0.5, n: 1000000, n_jobs: 1024, replicates: 1000000,
  scheduler: some text, seed: 64}
optimism: {effect: 1, n: 5000, replicates: 100000, resamples: 10000, seed: 64}
other_models: {censoring_rates: 0.9, horizon: 10, n: 5000, replicates: 100000, seed: 64,
  surgery_shape: 4}
packages: {tau: 1826.5}
pbc: {add: 'age, log(x + 1)', base: 'age, log(x + 1)', tau: 1826.5}
planning: {add: 'age, log(x + 1)', as_is: false, base: 'age, log(x + 1)', date_order: dmy,
  decimal: ',', encoding: cp1252, event: some text, event_value: 'age, log(x + 1)',
  missing: 'age, log(x + 1)', n_jobs: 1024, power: 0.99, replicates: 1000000, sample_sizes: 1000000,
  scheduler: some text, seed: 64, sheet: some text, start: some text, tau: 1826.5,
  time: some text, width: 0.5}
prostate: {add: 'age, log(x + 1)', base: 'age, log(x + 1)', tau: 1826.5}
quiz: {seed: 64, students: 1000}
report: {add: 'age, log(x + 1)', as_is: false, base: 'age, log(x + 1)', by: some text,
  censoring_by: 'age, log(x + 1)', cluster: some text, competing_value: 'age, log(x
    + 1)', date_order: dmy, decimal: ',', encoding: cp1252, event: some text, event_value: 'age,
    log(x + 1)', fold: some text, horizon: 1826.5, missing: 'age, log(x + 1)', predicted: 'age,
    log(x + 1)', resamples: 100000, risk: 'age, log(x + 1)', seed: 4294967295, sheet: some
    text, start: some text, strata: 'age, log(x + 1)', tau: 1826.5, thresholds: '0.1,
    0.25', time: some text, validation_sheet: some text}
sensitivity: {binary_grid: 10, censoring_rates: 0.99, continuous_grid: 10, correlation: 0.9,
  count_grid: 3, fixed_binary: 10, fixed_continuous: 10, n: 1000000, n_jobs: 1024,
  replicates: 1000000, scheduler: some text, seed: 64, times: some text}
study: {censoring_rates: 0.99, coefficients: 10, correlation: 0.9, mechanism: some
    text, n_jobs: 1024, predictors: 'age, log(x + 1)', replicates: 1000000, sample_sizes: 1000000,
  scheduler: some text, seed: 64, tau: 1826.5, times: some text}
