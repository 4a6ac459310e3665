"""Models that are finished: the ensemble on all subjects, its calibration, and its folder."""
