censoring: {scheduler: none}
competing: {prostate_file: none}
coverage: {scheduler: none}
estimators: {scheduler: none}
horizon: {scheduler: none}
marker: {scheduler: none}
misspecification: {scheduler: none}
pbc: {tau: none}
planning: {data_file: none, date_order: none, decimal: none, encoding: none, scheduler: none,
  sheet: none, start: none, tau: none}
prostate: {prostate_file: none, tau: none}
quiz: {seed: none, students: none}
report: {by: none, cluster: none, data_file: none, date_order: none, decimal: none,
  encoding: none, fold: none, horizon: none, sheet: none, start: none, tau: none,
  validation_file: none, validation_sheet: none}
sensitivity: {scheduler: none}
study: {scheduler: none, tau: none}
