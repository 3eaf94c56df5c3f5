# Pages are named without their folder: the build puts book/ and notebooks/ side by side.
format: jb-book
root: index
parts:
  - caption: A short course
    chapters:
      - file: classifier
      - file: auroc
      - file: censored_times
      - file: estimators
      - file: beyond_c
      - file: optimism
  - caption: The paper, reproduced
    chapters:
      - file: pbc
      - file: prostate
      - file: censoring
      - file: sensitivity
      - file: reproduction
      - file: study
  - caption: Choosing an estimator
    chapters:
      - file: guidance
      - file: horizon
      - file: misspecification
      - file: other_models
      - file: competing
      - file: marker
      - file: coverage
  - caption: In practice
    chapters:
      - file: case_study
      - file: report
      - file: planning
      - file: packages
  - caption: Reference
    chapters:
      - file: manual/commands
        sections:
          - file: manual/own_data
          - file: manual/files
          - file: manual/api
          - file: manual/data
          - file: manual/methods
          - file: manual/performance
          - file: manual/code
      - file: teaching
        sections:
          - file: quiz
          - file: editing
      - file: glossary
      - file: references
