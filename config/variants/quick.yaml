# The six data sets of the target `new_people`, as `fit --quick` treats them: the README's headline.
datasets: [myo, emg_gestures, hapt, ssvep_exo, stress, mi]
quick: true
protocols: [cross_subject]
results_dir: results/quick
