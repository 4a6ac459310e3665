# A control for MI: the motor rhythms alone, without the slow waves of eye movements.
datasets: [mi]
models: [core]
results_dir: results/motor_band
data:
  mi:
    band: [8, 30]
