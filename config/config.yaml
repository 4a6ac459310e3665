# Every default. README.md, beside this file, describes each key.
# Override with --config KEY=VALUE, or with a small file of your own and --configfile.

datasets: [stress, mi, qmnist, msrc12, faces_basic, faces_noisy]
models: [paper]
quick: false
preset: fast
seed: 0
device: auto

# null leaves these to the data set and the preset.
methods: null
protocols: null
baselines: null
views: null
refit: null

learners: {}
learners_dir: .
about: {}
signal_profile: {}
frequencies: []
nuisances: [subject]
graphs: {}
enumeration: {nuisances: 1, latents: 1, most_models: 500}
search: null
semi_supervised: []

alignment: false
adaptation: true
calibration: null
split:
  test_fraction: 0.3
  validation_fraction: 0.15
  folds: 5
  repeats: 1
  gap: 10

# Changes to the preset.
training: {}
stacking: {}
hbnn: {}
per_model: {}
per_dataset: {}

raw_dir: data/raw
results_dir: results
download: true
downloads:
  mirror: null
  checksums: null
  retries: 3
  parallel: 4

# Signals also take reference, notch, baseline and max_peak_to_peak, and sheets take rename and
# reader_options. All are off by default.
data:
  stress: {subjects: null}
  qmnist: {subjects: null}
  msrc12: {subjects: null}
  mi: {subjects: null, band: [0.3, 40], window: [0, 3], sfreq: 160, channels: null}
  faces_basic: {subjects: null, band: [1, 200], window: [0, 0.4], sfreq: 1000, channels: null}
  faces_noisy:
    {subjects: null, band: [1, 200], window: [0, 0.4], sfreq: 1000, channels: null, pictures: noisy}
  errp:
    {subjects: null, band: [1, 40], window: [0, 1.25], sfreq: 200, channels: null, test_subjects: false}
  rsvp:
    sheet: null
    subjects: null
    classes: null
    nuisances: []
    band: null
    window: [0, 0.5]
    step: null
    sfreq: 256
    channels: null
    recorded_sfreq: null
    variable: null
    axes: null
  asl:
    sheet: null
    subjects: null
    classes: null
    nuisances: []
    band: null
    window: [0, 0.3]
    step: null
    sfreq: 333.333
    channels: null
    recorded_sfreq: 1000
    variable: EMG
    axes: null
  # README.md has the defaults of myo, emg_gestures, hapt and ssvep_exo. Here they would also be
  # applied to data of your own that has one of those names.
  simulated:
    subjects: null
    band: [1, 30]
    window: [0, 1]
    sfreq: 64
    channels: null
    n_subjects: 8
    trials_per_class: 24
    shift: 1
    n_sessions: 1
    session_shift: 1
    seed: 0
