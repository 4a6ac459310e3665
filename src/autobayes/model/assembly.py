"""Puts a ``Model`` together, for ``fit`` and for the estimators alike."""

import hashlib
from dataclasses import replace

import numpy as np

from autobayes.config.profile import UNSTATED, Profile
from autobayes.data.design import Design
from autobayes.data.posteriors import with_intervals
from autobayes.data.trials import Trials, levels_of
from autobayes.model.core import Model
from autobayes.model.ensemble import Ensemble
from autobayes.model.fold import Fold
from autobayes.model.inputs import own_fingerprints
from autobayes.model.monitor.core import Monitor
from autobayes.model.person.fitting import fit_adapter
from autobayes.model.person.tilting import Tilting
from autobayes.reading.options import InputSpec


def final_model(
    trials: Trials, fold: Fold, gap: float, seed: int, unaligned: Trials | None = None
) -> Model:
    """Return a fold's model, with what its out-of-fold predictions show of adapting to a person.

    Where ``trials`` are aligned, ``unaligned`` are the same as they were read. Calibration is
    scored ``gap`` seconds or more from the trials that it read.
    """
    split = fold.split
    target = with_intervals(trials, split, fold.posteriors("ensemble"))
    watched = target.binned(unaligned or trials)
    model = monitored(fold.ensemble(), watched, split.known, split.profile, bool(unaligned))
    model = replace(model, measurement=watched.binned_by)
    # With one label per person, or a model for each, there is nothing to calibrate.
    if not model.design or model.design.between_people or model.personal:
        return model
    if model.measurement:
        return replace(model, adapter=Tilting.fit(fold, trials, model.measurement, seed))
    return replace(model, adapter=fit_adapter(fold, trials, model.design, seed, gap))


def monitored(
    ensemble: Ensemble,
    trials: Trials,
    rows: np.ndarray,
    profile: Profile = UNSTATED,
    aligned: bool = False,
) -> Model:
    """Return the model of an ensemble that learnt from ``rows``, with the checks of its input."""
    spec = InputSpec(
        kind="table" if trials.kind == "table" else "signal",
        shape=trials.x.shape[1:],
        classes=trials.classes,
        channels=trials.channels or None,
        sfreq=trials.sfreq,
    )
    # Without the signals, `take` copies nothing large.
    design = Design.of(replace(trials, x=trials.x[..., :0]).take(rows), profile)
    seen = own_fingerprints(trials, rows)
    model = Model(
        spec,
        ensemble,
        aligned=aligned,
        origin=hashlib.sha256(seen.data).hexdigest(),
        shares=design.shares,
        design=design,
        subjects=levels_of(trials.subject[rows]),
        seen=seen,
    )

    def classify(probes: Trials) -> np.ndarray:
        # The probes name no subject, so one person's model speaks for all.
        asked = model.for_subject(model.subjects[-1]) if model.personal else model
        return asked.aligned_on(probes).probabilities(probes)

    return replace(model, monitor=Monitor.fit(trials, rows, bool(profile.ring), classify))
