auroc: {patients: 1}
beyond_c: {horizon: 2, seed: 0, treat_above: 0.1, understatement: 1}
case_study: {resamples: 20, seed: 0, tau: 200}
censored_times: {n: 200, patients: 1, seed: 0, study_years: 2}
censoring: {censoring_rates: 0, coefficients: -10, n_jobs: -1, replicates: 2, sample_sizes: 5,
  seed: 0, shape: 0.2}
classifier: {screening_prevalence: 0.001, threshold: 0.05}
competing: {competing_effects: -3, competing_shares: 0.01, effect: 0, n: 200, replicates: 2,
  seed: 0, tau: 365}
coverage: {advice_sizes: 10, censoring_rates: 0, coefficients: -10, event_counts: 5,
  n_jobs: -1, predictor_counts: 1, replicates: 2, sample_sizes: 10, seed: 0}
estimators: {censoring_rates: 0, patients: 1, replicates: 10, sample_sizes: 20, seed: 0}
horizon: {censoring_rates: 0, coefficients: -10, horizon_shares: 0.01, n: 10, n_jobs: -1,
  replicates: 2, seed: 0}
marker: {base_coefficient: -10, censoring_rates: 0, level: 0.001, n: 20, n_jobs: -1,
  replicates: 2, seed: 0, strengths: 0}
misspecification: {censoring_rates: 0, level: 0.0001, n: 20, n_jobs: -1, replicates: 2,
  seed: 0}
optimism: {effect: 0.1, n: 100, replicates: 2, resamples: 1, seed: 0}
other_models: {censoring_rates: 0, horizon: 0.5, n: 300, replicates: 2, seed: 0, surgery_shape: 0.4}
packages: {tau: 1.5}
pbc: {tau: 0}
planning: {n_jobs: -1, power: 0.1, replicates: 20, sample_sizes: 10, seed: 0, width: 0.001}
prostate: {tau: 0}
quiz: {seed: 0, students: 1}
report: {resamples: 0, seed: 0}
sensitivity: {binary_grid: -10, censoring_rates: 0, continuous_grid: -10, correlation: -0.9,
  count_grid: -3, fixed_binary: -10, fixed_continuous: -10, n: 10, n_jobs: -1, replicates: 2,
  seed: 0}
study: {censoring_rates: 0, coefficients: -10, correlation: -0.9, n_jobs: -1, replicates: 2,
  sample_sizes: 5, seed: 0}
