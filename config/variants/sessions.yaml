# Does it still work tomorrow? For people in training, and for new ones who calibrate on one session.
datasets: [myo, emg_gestures, ssvep_exo]
quick: true
protocols: [cross_session]
# The other two sets' sessions are all in new_people.yaml. Myo's later ones are read just here.
per_dataset:
  myo: {protocols: [cross_session, cross_subject]}
results_dir: results/sessions
