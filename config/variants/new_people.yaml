# The six data sets of the target `new_people`, as they are published: with the `core` graphs.
datasets: [myo, emg_gestures, hapt, ssvep_exo, stress, mi]
models: [core]
protocols: [cross_subject]
