"""The protocols: the ways in which trials are dealt to training, validation and test."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from autobayes.config.base import Protocol
from autobayes.config.profile import UNSTATED, Profile
from autobayes.config.split import SplitSettings
from autobayes.data.bouts import bouts_of, in_time_order
from autobayes.data.copies import Copies, find_copies
from autobayes.data.neighbours import near, overlap_groups
from autobayes.data.profile import find_profile
from autobayes.data.splits import (
    COPY,
    REFIT_ONLY,
    SIDES,
    TEST,
    TRAIN,
    UNUSED,
    VALIDATION,
    Split,
    as_met,
    as_split,
    by_class,
)
from autobayes.data.trials import MISSING, Trials, encode, levels_of
from autobayes.errors import UserError, naming, some
from autobayes.files import write_arrays
from autobayes.store import FORMAT_VERSION


def make_splits(
    trials: Trials,
    protocol: Protocol,
    settings: SplitSettings,
    seed: int,
    stated: Profile = UNSTATED,
    final: bool = False,
) -> list[Split]:
    """Return a protocol's folds. Validation data is cut in the same manner as test data.

    Each fold's profile is found from its training side, but for what the config has ``stated``.
    The ``final`` model has one fold: the first, with its test side moved into training.
    """
    return _profiled(trials, protocol, *_roles(trials, protocol, settings, seed, final), stated)


def write_splits(
    trials: Trials,
    protocol: Protocol,
    settings: SplitSettings,
    seed: int,
    n_folds: int,
    out: Path,
    final: bool = False,
    stated: Profile = UNSTATED,
) -> None:
    """Store one repeat's folds, of which the workflow has planned ``n_folds``, or the final one."""
    folds, person = _roles(trials, protocol, settings, seed, final)
    splits = _profiled(trials, protocol, folds, person, stated)
    if len(splits) != n_folds and not final:
        raise UserError(
            f"The raw files name {n_folds} subjects, but {len(splits)} have trials. List those "
            "under the data set's `subjects`, or give `split.folds` a number."
        )
    profiles = [split.profile.model_dump_json() for split in splits]
    stored = {"roles": folds, "person": person, "profiles": profiles}
    write_arrays(out, stored | {"separate": splits[0].separate}, FORMAT_VERSION)


def later_sessions(trials: Trials) -> np.ndarray:
    """Mask the trials of each subject's sessions after the first. Session 2 comes before 10."""
    session = trials.nuisances.get("session", np.full(len(trials), MISSING))
    names = sorted(
        levels_of(session), key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name)
    )
    rank, later = encode(session, names), np.zeros(len(trials), dtype=bool)
    for subject in levels_of(trials.subject[rank >= 0]):
        rows = (trials.subject == subject) & (rank >= 0)
        later[rows] = rank[rows] > rank[rows].min()
    return later


def _profiled(
    trials: Trials, protocol: Protocol, folds: list[np.ndarray], person: np.ndarray, stated: Profile
) -> list[Split]:
    splits = (as_split(roles, person, protocol == "within_subject") for roles in folds)
    return [replace(s, profile=find_profile(trials, s.known, stated)) for s in splits]


def _roles(
    trials: Trials, protocol: Protocol, settings: SplitSettings, seed: int, final: bool
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return each fold's role for every trial, and the field ``person`` of their splits."""
    if not np.ptp(trials.labels):
        raise UserError(f"Every trial is '{trials.classes[trials.y[0]]}'. Two classes are needed.")
    trials = trials.unranged()
    rng, copies = np.random.default_rng(seed), find_copies(trials)
    if protocol == "cross_subject":
        folds = _cross_subject(trials, copies, settings, rng)
    elif protocol == "blocked":
        folds = [_blocked(trials, settings)]
    elif protocol == "cross_session":
        folds = [_cross_session(trials, settings)]
    elif protocol == "within_subject":
        folds = [_within_subject(trials, settings)]
    else:
        folds = [_paper(trials, copies, settings, rng)]
    folds = [_without_crossing(roles, copies) for roles in folds]
    for roles in folds:
        _check(trials, protocol, roles)
    if final:
        folds = [np.where(folds[0] == TEST, TRAIN, folds[0])]
    return folds, copies.person if copies.shared else copies.person[:0]


def _paper(
    trials: Trials, copies: Copies, settings: SplitSettings, rng: np.random.Generator
) -> np.ndarray:
    roles = np.full(len(trials), TRAIN, dtype=np.int8)
    if trials.reserved.any():
        roles[trials.reserved] = TEST
        if not np.isin(trials.subject[trials.reserved], trials.subject[~trials.reserved]).any():
            return _with_validation_subjects(trials, copies.person, roles, settings, rng)
    groups = overlap_groups(trials)
    if not trials.reserved.any():
        roles[_draw(trials.y, groups, roles == TRAIN, settings.test_fraction, rng)] = TEST
    roles[_draw(trials.y, groups, roles == TRAIN, settings.validation_fraction, rng)] = VALIDATION
    return roles


def _draw(
    y: np.ndarray, groups: np.ndarray, free: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Mask a random ``fraction`` of each class's free groups, by the class of a group's first."""
    names, first = np.unique(groups[free], return_index=True)
    labels = y[free][first]
    drawn = [
        rng.permutation(names[labels == label])[: _share((labels == label).sum(), fraction)]
        for label in as_met(labels)
    ]
    return free & np.isin(groups, np.concatenate(drawn))


def _share(count: int, fraction: float) -> int:
    """Round to at least one, and leave at least one."""
    return min(max(1, round(count * fraction)), count - 1)


def _blocked(trials: Trials, settings: SplitSettings) -> np.ndarray:
    roles = np.full(len(trials), TRAIN, dtype=np.int8)
    roles[_latest(trials, roles == TRAIN, settings.test_fraction)] = TEST
    return _with_latest_validating(trials, roles, settings)


def _within_subject(trials: Trials, settings: SplitSettings) -> np.ndarray:
    """Test each person on the last bouts of each class, and validate on the bouts before those."""
    roles = np.full(len(trials), UNUSED, dtype=np.int8)
    for name in levels_of(trials.subject):
        person = trials.take(rows := np.flatnonzero(trials.subject == name))
        own, bouts = np.full(len(rows), TRAIN), bouts_of(person)
        own[_latest(person, own == TRAIN, settings.test_fraction, bouts)] = TEST
        own = _with_latest_validating(person, own, settings, bouts)
        own[(own == UNUSED) & ~near(person, own == TEST, settings.gap)] = REFIT_ONLY
        with naming(f"Subject {name}"):
            if not np.ptp(person.labels):
                raise UserError(
                    "All trials have one class, so a model of their own has nothing to learn. "
                    "Leave them out with `subjects`, or use the protocol `cross_subject`."
                )
            _check(person, "within_subject", own)
        roles[rows] = own
    return roles


def _cross_session(trials: Trials, settings: SplitSettings) -> np.ndarray:
    later = later_sessions(trials)
    if not later.any():
        raise UserError(
            "cross_session needs subjects with two or more values of the nuisance `session`. Name "
            "that column `session` and list it under `nuisances`, or use the protocol `blocked`."
        )
    roles = np.where(later, TEST, TRAIN).astype(np.int8)
    # A trial that lacks either might be from a later session.
    roles[(trials.nuisances["session"] == MISSING) | (trials.subject == MISSING)] = UNUSED
    return _with_latest_validating(trials, roles, settings)


def _with_latest_validating(
    trials: Trials, roles: np.ndarray, settings: SplitSettings, bouts: np.ndarray | None = None
) -> np.ndarray:
    free = roles == TRAIN
    clear = free & ~near(trials, roles == TEST, settings.gap)
    latest = _latest(trials, free, settings.validation_fraction, bouts)
    if not (latest & clear).any():
        # In short recordings, the gap before the test trials takes all of those.
        latest = _latest(trials, clear, settings.validation_fraction, bouts)
    roles[latest] = VALIDATION
    for later in (TEST, VALIDATION):
        too_close = near(trials, roles == later, settings.gap)
        roles[too_close & (roles < later)] = UNUSED
    return roles


def _latest(
    trials: Trials, free: np.ndarray, fraction: float, bouts: np.ndarray | None = None
) -> np.ndarray:
    """Mask the last ``fraction`` of each subject's free trials of each class.

    Given each trial's bout, it is that fraction of a class's ``bouts``, unless it has just one.
    """
    in_time, latest = in_time_order(trials), np.zeros(len(trials), dtype=bool)
    in_time = in_time[free[in_time]]
    for subject in np.unique(trials.subject[free]):
        person = in_time[trials.subject[in_time] == subject]
        for rows in (person[trials.y[person] == label] for label in np.unique(trials.y[person])):
            units = bouts[rows] if bouts is not None and np.ptp(bouts[rows]) else range(len(rows))
            distinct, unit = np.unique(units, return_inverse=True)
            latest[rows] = unit >= len(distinct) - _share(len(distinct), fraction)
    return latest


def _cross_subject(
    trials: Trials, copies: Copies, settings: SplitSettings, rng: np.random.Generator
) -> list[np.ndarray]:
    person = copies.person
    people = np.array(levels_of(person))
    n_folds = len(levels_of(trials.subject)) if settings.folds == "each" else settings.folds
    if len(people) < max(n_folds, 3) or len(people) - math.ceil(len(people) / n_folds) < 2:
        if copies.shared:
            raise UserError(
                f"Some subjects have identical trials: {copies.named()}. Those count as one "
                f"person, which leaves {len(people)} for {n_folds} folds. Remove the copies, or "
                "give them one subject."
            )
        raise UserError(
            f"cross_subject cannot cut {len(people)} subjects into {n_folds} folds: each fold "
            "needs a subject to test, one to validate and one to train. Set `split.folds` to "
            "`each` if there are three or more, add subjects, or use the protocol `blocked`."
        )
    for label in np.unique(trials.y):
        if len(levels_of(person[trials.y == label])) < 2:
            owners = levels_of(trials.subject[trials.y == label])
            raise UserError(
                f"Only subject {' or their copy '.join(owners) or 'unknown'} has class "
                f"'{trials.classes[label]}', so it cannot be both learned and tested on a new "
                "person. Drop that class, or record it from more subjects."
            )
    people = rng.permutation(people)
    parts = np.array_split(people, n_folds)
    if len(strata := by_class(trials, person, people)) > 1:
        parts = [np.concatenate(strata)[n::n_folds] for n in range(n_folds)]
    folds = []
    for tested in parts:
        roles = np.where(np.isin(person, tested), TEST, TRAIN).astype(np.int8)
        # A trial with no subject might be the test person's.
        roles[person == MISSING] = UNUSED
        folds.append(_with_validation_subjects(trials, person, roles, settings, rng))
    return folds


def _with_validation_subjects(
    trials: Trials,
    person: np.ndarray,
    roles: np.ndarray,
    settings: SplitSettings,
    rng: np.random.Generator,
) -> np.ndarray:
    people = rng.permutation(levels_of(person[roles == TRAIN]))
    for candidates in by_class(trials, person, people):
        wanted = math.ceil(len(candidates) * settings.validation_fraction)
        for name in candidates:
            own = person == name
            # Training keeps the last subject who has a class.
            if wanted and np.isin(trials.y[own], trials.y[(roles == TRAIN) & ~own]).all():
                roles[own] = VALIDATION
                wanted -= 1
    return roles


def _without_crossing(roles: np.ndarray, copies: Copies) -> np.ndarray:
    """Set aside each copy that lies on another side than the first of its kind that is used."""
    used = np.flatnonzero(roles != UNUSED)
    kinds, first = np.unique(copies.original[used], return_index=True)
    side = np.full(len(roles), UNUSED)
    side[kinds] = roles[used[first]]
    return np.where(roles == side[copies.original], roles, COPY).astype(np.int8)


def _check(trials: Trials, protocol: Protocol, roles: np.ndarray) -> None:
    fix = {
        "paper": "Add trials. Overlapping windows stay together, so for those use `blocked`.",
        "blocked": "Add trials, or lower `split.gap`.",
        "cross_session": "Add trials to the first sessions, or lower `split.gap`.",
        "within_subject": "Add trials, lower `split.gap`, or leave them out with `subjects`.",
        "cross_subject": "Record each class from more subjects, or raise `split.folds`.",
    }[protocol]
    if n_copies := (roles == COPY).sum():
        fix = f"{n_copies:,} were set aside, since they are copies of others. Remove those. {fix}"
    for side, name in SIDES.items():
        if not (roles == side).any():
            raise UserError(f"The protocol {protocol} leaves no {name} trials. {fix}")
    if trials.values is not None and not np.ptp(trials.values[roles == TRAIN]):
        raise UserError(f"The protocol {protocol} leaves just one value to train on. {fix}")
    untrained = np.setdiff1d(trials.y, trials.y[roles == TRAIN])
    if len(untrained):
        names = some(f"'{trials.classes[label]}'" for label in untrained)
        raise UserError(f"The protocol {protocol} leaves no training trials of {names}. {fix}")
