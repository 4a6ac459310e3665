# The interface of release 6739981, recorded from it. `outputs` are those of `tiny_config`, with
# each CSV file's header.
flags:
  run: []
  graphs: [--json]
  fit: [--out, --models, --search, --device, --config, --cores, --profile, --overwrite, --label, --subject, --nuisances, --ignore,
    --classes, --window, --step, --band, --sfreq, --channels]
  predict: [--out, --step, --overwrite]
  suggest: [--out, --step, --overwrite, -n]
  calibrate: [--out, --step, --overwrite, --labels]
every_key:
  methods: [autobayes, hbnn]
  models: [paper]
  nuisances: [subject]
  enumeration: {nuisances: 1, latents: 1, most_models: 500}
  search:
    budget: 12.0
    finalists: 3
    reduction: 3
    min_epochs: 2
    vary:
      lambda_s: [0.1, 10.0]
      lambda_x: [0.1, 10.0]
      lambda_z: [0.1, 10.0]
      lambda_a: [0.1, 10.0]
      latent_size: [0.5, 2.0]
      learning_rate: [0.5, 2.0]
  semi_supervised: []
  protocols: [paper, blocked, cross_subject]
  baselines: [majority, logistic_regression, extra_trees, lda, tangent_space, eegnet]
  alignment: false
  refit: null
  split: {test_fraction: 0.3, validation_fraction: 0.15, folds: 5, repeats: 1, gap: 10.0}
  training:
    architecture: compact
    shared_trunk: true
    power_only: false
    width: 128
    latent_size: 16
    dropout: 0.0
    mixed_precision: false
    lambda_s: 0.01
    lambda_x: 0.01
    lambda_z: 0.001
    lambda_a: 0.1
    lambda_linear: 0.0
    lambda_inputs: 0.0
    censoring: confusion
    adversary_speed: 5.0
    balance_classes: true
    feed_truth: false
    known_nuisances: 1.0
    temperature: [1.0, 0.1]
    epochs: 80
    batch_size: 512
    min_batches: 10
    learning_rate: 0.02
    weight_decay: 0.0
    schedule: one_cycle
    patience: 10
    mixup: 0.0
    warp: 0.0
    marginal_samples: 0
  per_model:
    A: {epochs: 1}
  calibration:
    pool_per_class: 7
    examples_per_class: [1, 2, 3, 4, 5]
    repeats: 5
    gap: 10.0
  stacking: {fit_on: validation, use_subjects: false, penalty: 1.0, hidden: 100, inner_folds: 5}
  hbnn:
    pool_per_class: 7
    examples_per_class: [1, 2, 3, 4, 5]
    repeats: 5
    picks_per_round: 2
    steps_per_round: 8
    adaptation_rate: 0.005
    hidden: [400, 400]
    epochs: 30
    batch_size: 256
    optimizer: adam
    learning_rate: 0.03
    kl_weight: 0.1
    initial_scale: 1.0
    experiments: [comparison, reparameterization, personalization]
    splits: 5
    folds: each
    weight_samples: 1
    pooled_kl_weight: 0.001
  datasets: [stress, mi, qmnist, msrc12, faces_basic, faces_noisy, errp, rsvp, asl, simulated]
  preset: fast
  seed: 0
  device: auto
  graphs:
    Mine: {edges: Y->Z Z->X S->X, order: Z S Y}
  raw_dir: data/raw
  results_dir: results
  download: true
  downloads: {mirror: null, checksums: null, retries: 3}
  data:
    stress: {subjects: null}
    mi:
      subjects: null
      band: [0.3, 40.0]
      sfreq: 160.0
      channels: null
      window: [0.0, 3.0]
    qmnist: {subjects: null}
    msrc12: {subjects: null}
    faces_basic:
      subjects: null
      band: [1.0, 200.0]
      sfreq: 1000.0
      channels: null
      window: [0.0, 0.4]
    faces_noisy:
      subjects: null
      band: [1.0, 200.0]
      sfreq: 1000.0
      channels: null
      window: [0.0, 0.4]
      pictures: noisy
    errp:
      subjects: null
      band: [1.0, 40.0]
      sfreq: 200.0
      channels: null
      window: [0.0, 1.25]
      test_subjects: false
    rsvp:
      subjects: null
      band: null
      sfreq: 256.0
      channels: null
      classes: null
      nuisances: []
      window: [0.0, 0.5]
      step: null
      recorded_sfreq: null
      variable: null
      axes: null
      sheet: null
    asl:
      subjects: null
      band: null
      sfreq: 400.0
      channels: null
      classes: null
      nuisances: []
      window: [0.0, 0.25]
      step: null
      recorded_sfreq: 2000.0
      variable: EMG
      axes: null
      sheet: null
    simulated:
      subjects: null
      band: [1.0, 30.0]
      sfreq: 64.0
      channels: null
      window: [0.0, 1.0]
      n_subjects: 8
      trials_per_class: 24
      shift: 1.0
      n_sessions: 1
      session_shift: 1.0
      seed: 0
  per_dataset:
    mi: {alignment: true}
input_keys: [subjects, band, sfreq, channels, classes, nuisances, window, step, recorded_sfreq, variable, axes, label, subject,
  ignore]
tiny_config:
  datasets: [simulated, other]
  models: [A]
  baselines: [logistic_regression]
  training: {epochs: 2, batch_size: 32, width: 8, latent_size: 4}
  split: {folds: 2}
  data:
    simulated: {n_subjects: 3, trials_per_class: 8}
    other: {trials: other}
  per_dataset:
    simulated:
      methods: [autobayes]
      protocols: [paper]
      alignment: true
      search: {budget: 2, finalists: 1, min_epochs: 1}
    other:
      methods: [autobayes, hbnn]
      protocols: [cross_subject]
      semi_supervised: [0.5]
      calibration:
        pool_per_class: 2
        examples_per_class: [1]
        repeats: 1
  hbnn:
    hidden: [4]
    epochs: 1
    splits: 2
    folds: 2
    pool_per_class: 2
    examples_per_class: [1]
    repeats: 1
outputs:
  results/other/cross_subject/calibration.csv: model,picks,examples_per_class,balanced_accuracy,balanced_accuracy_low,balanced_accuracy_high,gain,gain_low,gain_high,subjects,dataset,preset,protocol,scope,format_version,notes
  results/other/cross_subject/confusion.csv: model,true,predicted,trials,test_subjects,best_baseline,data_settings,dataset,preset,protocol,seed,scope,format_version,notes
  results/other/cross_subject/repeat0/fold0/A.known0.5/curve.csv: epoch,learning_rate,loss,task_loss,val_task_loss,val_accuracy
  results/other/cross_subject/repeat0/fold0/A.known0.5/posteriors.npz: null
  results/other/cross_subject/repeat0/fold0/A.known0.5/timings.json: null
  results/other/cross_subject/repeat0/fold0/A.known0.5/weights.npz: null
  results/other/cross_subject/repeat0/fold0/A/curve.csv: epoch,learning_rate,loss,task_loss,val_task_loss,val_accuracy
  results/other/cross_subject/repeat0/fold0/A/posteriors.npz: null
  results/other/cross_subject/repeat0/fold0/A/timings.json: null
  results/other/cross_subject/repeat0/fold0/A/weights.npz: null
  results/other/cross_subject/repeat0/fold0/best/posteriors.npz: null
  results/other/cross_subject/repeat0/fold0/ensemble/posteriors.npz: null
  results/other/cross_subject/repeat0/fold0/ensemble_graphs/posteriors.npz: null
  results/other/cross_subject/repeat0/fold0/logistic_regression/posteriors.npz: null
  results/other/cross_subject/repeat0/fold0/meta_lr/posteriors.npz: null
  results/other/cross_subject/repeat0/fold0/meta_mlp/posteriors.npz: null
  results/other/cross_subject/repeat0/fold1/A.known0.5/curve.csv: epoch,learning_rate,loss,task_loss,val_task_loss,val_accuracy
  results/other/cross_subject/repeat0/fold1/A.known0.5/posteriors.npz: null
  results/other/cross_subject/repeat0/fold1/A.known0.5/timings.json: null
  results/other/cross_subject/repeat0/fold1/A.known0.5/weights.npz: null
  results/other/cross_subject/repeat0/fold1/A/curve.csv: epoch,learning_rate,loss,task_loss,val_task_loss,val_accuracy
  results/other/cross_subject/repeat0/fold1/A/posteriors.npz: null
  results/other/cross_subject/repeat0/fold1/A/timings.json: null
  results/other/cross_subject/repeat0/fold1/A/weights.npz: null
  results/other/cross_subject/repeat0/fold1/best/posteriors.npz: null
  results/other/cross_subject/repeat0/fold1/ensemble/posteriors.npz: null
  results/other/cross_subject/repeat0/fold1/ensemble_graphs/posteriors.npz: null
  results/other/cross_subject/repeat0/fold1/logistic_regression/posteriors.npz: null
  results/other/cross_subject/repeat0/fold1/meta_lr/posteriors.npz: null
  results/other/cross_subject/repeat0/fold1/meta_mlp/posteriors.npz: null
  results/other/cross_subject/repeat0/splits.npz: null
  results/other/cross_subject/scores.csv: model,accuracy,balanced_accuracy,f1_macro,auc,log_loss,calibration_error,nuisance_accuracy,reconstruction_db,reconstruction_paper_scale_db,val_accuracy,val_balanced_accuracy,val_f1_macro,val_auc,val_log_loss,val_calibration_error,val_nuisance_accuracy,val_reconstruction_db,val_reconstruction_paper_scale_db,accuracy_low,accuracy_high,balanced_accuracy_low,balanced_accuracy_high,role,status,choice,vs_a,vs_a_low,vs_a_high,vs_a_p_holm,vs_baseline,vs_baseline_low,vs_baseline_high,vs_baseline_p_holm,test_subjects,best_baseline,data_settings,dataset,preset,protocol,seed,scope,format_version,notes
  results/other/cross_subject/semi_supervised.csv: model,known_share,accuracy,balanced_accuracy,nuisance_accuracy,val_accuracy,val_balanced_accuracy,val_nuisance_accuracy,accuracy_low,accuracy_high,status,dataset,preset,protocol,scope,format_version,notes,vs_all_known,vs_all_known_low,vs_all_known_high
  results/other/cross_subject/subjects.csv: model,subject,trials,accuracy,balanced_accuracy,test_subjects,best_baseline,data_settings,dataset,preset,protocol,seed,scope,format_version,notes
  results/other/hbnn/comparison/split0.json: null
  results/other/hbnn/comparison/split1.json: null
  results/other/hbnn/log_likelihood.csv: experiment,method,samples,epoch,iteration,log_likelihood,log_likelihood_low,log_likelihood_high,n,against,gain,gain_low,gain_high,dataset,scope,protocol,preset
  results/other/hbnn/log_likelihood.png: null
  results/other/hbnn/personalization.csv: experiment,method,examples_per_class,f1,f1_low,f1_high,n,val_f1,untuned_f1,untuned_f1_low,untuned_f1_high,against,gain,gain_low,gain_high,dataset,scope,protocol,preset
  results/other/hbnn/personalization.png: null
  results/other/hbnn/personalization/fold0.json: null
  results/other/hbnn/personalization/fold1.json: null
  results/other/hbnn/personalization_by_subject.csv: subject,method,examples_per_class,f1,dataset,scope,protocol,preset
  results/other/hbnn/reparameterization/split0.json: null
  results/other/hbnn/reparameterization/split1.json: null
  results/other/hbnn/scores.csv: experiment,method,examples_per_class,f1,f1_low,f1_high,n,val_f1,against,gain,gain_low,gain_high,dataset,scope,protocol,preset
  results/other/hbnn/scores.png: null
  results/other/hbnn/scores_by_split.csv: split,method,f1,val_f1,dataset,scope,protocol,preset
  results/other/raw.json: null
  results/other/tables/table1.csv: Dataset,Modality,Dimension,"Dimension, paper",Subjects,"Subjects, paper",Classes,"Classes, paper",Samples,"Samples, paper",Reference,notes
  results/other/tables/table1.md: null
  results/other/tables/table1.tex: null
  results/other/tables/table2.csv: 'Method,"other, cross_subject: accuracy","other, cross_subject: accuracy, paper","other, cross_subject: balanced",notes'
  results/other/tables/table2.md: null
  results/other/tables/table2.tex: null
  results/other/tables/table4.csv: Dataset,Protocol,Model,"Reconstruction, dB","Reconstruction, dB, variational","Reconstruction, paper's scale","Reconstruction, paper's scale, paper","Reconstruction, paper's scale, variational","Reconstruction, paper's scale, variational, paper","Nuisance, %","Nuisance, %, paper","Nuisance, %, variational","Nuisance, %, variational, paper","Task, %","Task, %, paper","Task, %, variational","Task, %, variational, paper",notes
  results/other/tables/table4.md: null
  results/other/tables/table4.tex: null
  results/other/trials/index.npz: null
  results/other/trials/trials.json: null
  results/other/trials/x.npy: null
  results/report.html: null
  results/simulated/aligned/index.npz: null
  results/simulated/aligned/trials.json: null
  results/simulated/aligned/x.npy: null
  results/simulated/paper/candidates.npz: null
  results/simulated/paper/confusion.csv: model,true,predicted,trials,test_subjects,best_baseline,data_settings,dataset,preset,protocol,seed,scope,format_version,notes
  results/simulated/paper/repeat0/fold0/best/posteriors.npz: null
  results/simulated/paper/repeat0/fold0/ensemble/posteriors.npz: null
  results/simulated/paper/repeat0/fold0/ensemble_graphs/posteriors.npz: null
  results/simulated/paper/repeat0/fold0/logistic_regression/posteriors.npz: null
  results/simulated/paper/repeat0/fold0/meta_lr/posteriors.npz: null
  results/simulated/paper/repeat0/fold0/meta_mlp/posteriors.npz: null
  results/simulated/paper/repeat0/fold0/search/rung0/job0.npz: null
  results/simulated/paper/repeat0/fold0/search/rung0/job1.npz: null
  results/simulated/paper/repeat0/fold0/search1/curve.csv: epoch,learning_rate,loss,task_loss,val_task_loss,val_accuracy
  results/simulated/paper/repeat0/fold0/search1/posteriors.npz: null
  results/simulated/paper/repeat0/fold0/search1/timings.json: null
  results/simulated/paper/repeat0/fold0/search1/weights.npz: null
  results/simulated/paper/repeat0/splits.npz: null
  results/simulated/paper/scores.csv: model,accuracy,balanced_accuracy,f1_macro,auc,log_loss,calibration_error,nuisance_accuracy,reconstruction_db,reconstruction_paper_scale_db,val_accuracy,val_balanced_accuracy,val_f1_macro,val_auc,val_log_loss,val_calibration_error,val_nuisance_accuracy,val_reconstruction_db,val_reconstruction_paper_scale_db,accuracy_low,accuracy_high,balanced_accuracy_low,balanced_accuracy_high,role,status,choice,vs_baseline,vs_baseline_low,vs_baseline_high,vs_baseline_p_holm,test_subjects,best_baseline,data_settings,dataset,preset,protocol,seed,scope,format_version,notes
  results/simulated/paper/search.csv: fold,candidate,model,changes,finalist,first_val_accuracy,training_seconds,rung,epochs,val_task_loss,val_accuracy,dataset,preset,protocol,scope,format_version
  results/simulated/paper/search_edges.csv: edge,runs_with,val_accuracy_with,survived_with,runs_without,val_accuracy_without,survived_without,dataset,preset,protocol,scope,format_version
  results/simulated/paper/subjects.csv: model,subject,trials,accuracy,balanced_accuracy,test_subjects,best_baseline,data_settings,dataset,preset,protocol,seed,scope,format_version,notes
  results/simulated/raw.json: null
  results/simulated/tables/table1.csv: Dataset,Modality,Dimension,"Dimension, paper",Subjects,"Subjects, paper",Classes,"Classes, paper",Samples,"Samples, paper",Reference,notes
  results/simulated/tables/table1.md: null
  results/simulated/tables/table1.tex: null
  results/simulated/tables/table2.csv: 'Method,"Simulated (simulated; aligned, transductive), paper: accuracy","Simulated (simulated; aligned, transductive), paper: accuracy, paper","Simulated (simulated; aligned, transductive), paper: balanced",notes'
  results/simulated/tables/table2.md: null
  results/simulated/tables/table2.tex: null
  results/simulated/tables/table4.csv: Dataset,Protocol,Model,"Reconstruction, dB","Reconstruction, dB, variational","Reconstruction, paper's scale","Reconstruction, paper's scale, paper","Reconstruction, paper's scale, variational","Reconstruction, paper's scale, variational, paper","Nuisance, %","Nuisance, %, paper","Nuisance, %, variational","Nuisance, %, variational, paper","Task, %","Task, %, paper","Task, %, variational","Task, %, variational, paper",notes
  results/simulated/tables/table4.md: null
  results/simulated/tables/table4.tex: null
  results/simulated/trials/index.npz: null
  results/simulated/trials/trials.json: null
  results/simulated/trials/x.npy: null
  results/tables/table1.csv: Dataset,Modality,Dimension,"Dimension, paper",Subjects,"Subjects, paper",Classes,"Classes, paper",Samples,"Samples, paper",Reference,notes
  results/tables/table1.md: null
  results/tables/table1.tex: null
  results/tables/table2.csv: 'Method,"Simulated (simulated; aligned, transductive), paper: accuracy","Simulated (simulated; aligned, transductive), paper: accuracy, paper","Simulated (simulated; aligned, transductive), paper: balanced","other, cross_subject: accuracy","other, cross_subject: accuracy, paper","other, cross_subject: balanced",notes'
  results/tables/table2.md: null
  results/tables/table2.tex: null
  results/tables/table4.csv: Dataset,Protocol,Model,"Reconstruction, dB","Reconstruction, dB, variational","Reconstruction, paper's scale","Reconstruction, paper's scale, paper","Reconstruction, paper's scale, variational","Reconstruction, paper's scale, variational, paper","Nuisance, %","Nuisance, %, paper","Nuisance, %, variational","Nuisance, %, variational, paper","Task, %","Task, %, paper","Task, %, variational","Task, %, variational, paper",notes
  results/tables/table4.md: null
  results/tables/table4.tex: null
