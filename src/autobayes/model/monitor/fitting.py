"""Gives a fitted model its monitor."""

from dataclasses import replace

import numpy as np

from autobayes.data.design import Design
from autobayes.data.profile import find_profile
from autobayes.data.scaling import sample_rows
from autobayes.data.trials import Trials
from autobayes.features.alignment import Reference
from autobayes.model.core import Model
from autobayes.model.monitor.core import FAMILIAR, Monitor, as_signals
from autobayes.model.monitor.features import Features
from autobayes.model.monitor.filling import Filling
from autobayes.model.monitor.gaussians import Gaussians, WithinPerson
from autobayes.model.monitor.ranges import Measures, Ranges
from autobayes.model.monitor.ring import RING_SIZES, shows_turns
from autobayes.model.monitor.sample import Sample
from autobayes.reading.channels import numbered

# Trials that are flat in every channel are dropouts, unless their class has this share of them.
_DROPOUTS = 0.1
_MOST_TO_FILL = 512
_TURNED = 200
_GROUPS, _PROBES = (4, 8), 32
# Of the ensemble's lead over chance, what must be left without a channel.
_KEPT = 0.7


def monitored(model: Model, trials: Trials, rows: np.ndarray) -> Model:
    """Return the model with a monitor and the classes' shares, from ``rows`` of raw ``trials``."""
    sample = Sample.draw(trials, rows)
    x = as_signals(np.asarray(trials.x[sample.rows]))
    measures = Measures.of(x)
    silent = (measures.level == 0).all(axis=1) & (x.shape[2] > 1)
    share = np.bincount(sample.y, silent) / np.bincount(sample.y).clip(min=1)
    if (dropout := silent & (share < _DROPOUTS)[sample.y]).any():
        sample, x = sample.take(~dropout), x[~dropout]
        measures = Measures.of(x)
    ranges, features = Ranges.fit(x, measures, sample), Features.fit(x)
    values, n_chans = features(x), x.shape[1]
    names = model.spec.channels or trials.channels or numbered(trials.x.shape[1])
    monitor = Monitor(
        names=tuple(np.repeat(names, n_chans // len(names)).tolist()),
        ranges=ranges,
        features=features,
        people=Gaussians.of_people(values, sample),
        dispensable=np.zeros(n_chans, dtype=bool),
        within=WithinPerson.fit(values, sample),
    )
    if x.shape[2] > 1 and 1 < n_chans <= _MOST_TO_FILL:
        is_ring = (
            n_chans in RING_SIZES
            and bool(find_profile(trials, sample.rows).ring)
            and _turns(monitor, x)
        )
        monitor = replace(monitor, filling=Filling.fit(x, ranges.typical), is_ring=is_ring)
        monitor = replace(monitor, dispensable=_dispensable(model, monitor, x, sample))
    shares = Design.of(replace(trials, x=trials.x[..., :0]).take(rows)).shares
    return replace(model, monitor=monitor, shares=tuple(map(float, shares)))


def _turns(monitor: Monitor, x: np.ndarray) -> bool:
    windows, people = x[sample_rows(np.arange(len(x)), _TURNED)], monitor.people
    turned = np.concatenate([monitor.features.of_each_turn(window) for window in windows])
    ratios = people.distances(turned) / people.limits(FAMILIAR)
    return shows_turns(ratios.reshape(len(windows), x.shape[1], -1))


def _dispensable(model: Model, monitor: Monitor, x: np.ndarray, sample: Sample) -> np.ndarray:
    """Mask the channels without which the model keeps most of its lead over chance.

    They are filled in a group at a time, and a group that fails is halved. A decision is scored by
    what the model makes of the whole trial, since that varies far less than right and wrong.
    """
    rows, channels = np.arange(len(x)), np.arange(x.shape[1])
    if model.aligned:
        rows = np.flatnonzero(sample.person == np.bincount(sample.person).argmax())
        model = replace(model, reference=Reference.fit(Trials.from_arrays(x), rows))
    probes, found = x[sample_rows(rows, _PROBES)], np.zeros(len(channels), dtype=bool)
    leads = model.probabilities(Trials.from_arrays(probes)) - 1 / sample.n_classes
    for n_groups in _GROUPS:
        for group in np.unique(channels[~found] % n_groups):
            dead = channels % n_groups == group
            decided = model.probabilities(Trials.from_arrays(monitor.filled(probes, dead))).argmax(
                1
            )
            kept = leads[np.arange(len(probes)), decided].sum()
            found[dead] = kept >= _KEPT * leads.max(axis=1).sum()
    return found
