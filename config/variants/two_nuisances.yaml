# Ez censors both nuisances. Ez_subject is the same graph with the subject alone.
datasets: [simulated, mi]
methods: [autobayes]
graphs:
  Ez_subject: {edges: Y->Z->X S1->X, order: Z S1 Y}
models: [A, Ez, Es, Ez_subject]
baselines: [majority, lda]
results_dir: results/two_nuisances
per_dataset:
  simulated: {nuisances: [subject, session], split: {repeats: 3}}
  mi: {nuisances: [subject, repetition]}
data:
  simulated: {n_sessions: 3, session_shift: 2, trials_per_class: 48}
  mi: {subjects: [S001, S004, S015, S042]}
