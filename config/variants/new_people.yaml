# The six data sets of the target `new_people`, as they are published: all 37 graphs on Myo.
datasets: [myo, emg_gestures, hapt, ssvep_exo, stress, mi]
models: [core]
protocols: [cross_subject]
per_dataset:
  myo: {models: [paper]}
