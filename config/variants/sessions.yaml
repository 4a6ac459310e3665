# Does it still work tomorrow? For people in training, and for new ones who calibrate on one session.
datasets: [myo, emg_gestures, ssvep_exo]
quick: true
protocols: [cross_session]
per_dataset:
  # Its holds follow each other within seconds, so the usual gap would leave a class untrained.
  emg_gestures: {split: {gap: 2}}
  # The other two sets' sessions are all in new_people.yaml. Myo's later ones are read just here.
  myo: {protocols: [cross_session, cross_subject]}
results_dir: results/sessions
