# Graph B on the views, with no adversary, with the usual one, and with a strong one.
datasets: [myo, emg_gestures, hapt]
protocols: [cross_subject]
graphs:
  B_off: {edges: Y->Z->X, order: Z S Y}
  B_strong: {edges: Y->Z->X, order: Z S Y}
models: [B_off, B, B_strong]
training: {inputs: views}
per_model:
  B_off: {lambda_a: 0}
  B_strong: {lambda_a: 1}
views: []
baselines: []
adaptation: false
results_dir: results/censoring
