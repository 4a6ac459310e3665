"""The protocols: which trials train, which validate and which test."""

import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from autobayes.config.base import Protocol
from autobayes.config.profile import UNSTATED, Profile
from autobayes.config.split import SplitSettings
from autobayes.data.bouts import bouts_of, codes_of, in_time_order
from autobayes.data.copies import Copies, find_copies
from autobayes.data.design import is_between_people
from autobayes.data.profile import find_profile
from autobayes.data.scaling import groups_of
from autobayes.data.trials import MISSING, Trials, encode, levels_of
from autobayes.errors import UserError, naming, some
from autobayes.files import read_arrays, write_arrays
from autobayes.store import FORMAT_VERSION

_COPY, _UNUSED, _TRAIN, _VALIDATION, _TEST, _REFIT_ONLY = range(-1, 5)
_SIDES = {_TRAIN: "training", _VALIDATION: "validation", _TEST: "test"}
# Windows that merely touch must not count as overlapping through rounding.
_TOLERANCE = 1e-6
# Each costs one more fit of a learner.
INNER_FOLDS = 2


@dataclass(frozen=True)
class Split:
    """Row numbers of the three sides. A trial may be on none.

    A refit also learns from the ``unassigned`` trials, which lay in a gap that it no longer needs.
    If people are kept ``separate``, each has a model of their own, fitted on their rows alone.
    ``person`` is empty, unless some subjects have copies of each other's trials: see ``people``.
    ``profile`` says what kind of signal the training side holds, and so which methods apply.
    ``roles`` has every trial's side as ``splits.npz`` numbers it.
    """

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    unassigned: np.ndarray = field(default_factory=lambda: np.arange(0))
    person: np.ndarray = field(default_factory=lambda: np.arange(0))
    profile: Profile = UNSTATED
    roles: np.ndarray | None = None
    separate: bool = False

    @property
    def known(self) -> np.ndarray:
        """The training and validation rows, which a refit learns from."""
        return np.unique(np.r_[self.train, self.validation, self.unassigned])

    def among(self, rows: np.ndarray) -> "Split":
        """Return the split of ``trials.take(rows)``, which are one person's."""
        sides = self.train, self.validation, self.test, self.unassigned
        train, validation, test, unassigned = (np.flatnonzero(np.isin(rows, s)) for s in sides)
        return Split(train, validation, test, unassigned, profile=self.profile, separate=True)

    def people(self, trials: Trials) -> np.ndarray:
        """Return each trial's subject. Subjects who share copies of trials have one name."""
        return self.person if len(self.person) else trials.subject

    def inner_folds(self, trials: Trials, n_folds: int) -> list[np.ndarray]:
        """Deal the training people into folds, so that each can be predicted as a new person.

        There are none unless the validation people are new too, nor one that alone has a class.
        A person's own model has few validation trials, so it has folds too: runs of each class's
        bouts, or stretches of its only one.
        """
        trials = trials.unranged()
        if self.separate:
            unit, bouts = np.zeros(len(self.train), dtype=int), bouts_of(trials)
            for own in groups_of(trials.y[self.train]):
                rows = self.train[own]
                rank = codes_of(bouts[rows] if np.ptp(bouts[rows]) else trials.start[rows])
                unit[own] = rank * n_folds // (rank.max() + 1)
            parts = [*np.arange(n_folds)[:, None]]
        else:
            person = self.people(trials)
            names = levels_of(unit := person[self.train])
            if not (names and self.is_unseen(trials, self.validation)):
                return []
            people = np.concatenate(_by_class(trials, person, np.array(names)))
            parts = [people[n::n_folds] for n in range(n_folds)]
        folds = (self.train[np.isin(unit, part)] for part in parts)
        return [
            rows
            for rows in folds
            if len(rows) and np.isin(trials.y[rows], trials.y[self.without(rows)]).all()
        ]

    def without(self, rows: np.ndarray) -> np.ndarray:
        """Return the training and validation rows but for ``rows``."""
        return np.setdiff1d(np.r_[self.train, self.validation], rows)

    def refits(
        self, trials: Trials, n_inner_folds: int = INNER_FOLDS
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """List the fits after the first, as the rows to learn from and the rows to predict.

        The last is the one for the test side. Those before it cross-fit the training people.
        """
        inner = [(self.without(rows), rows) for rows in self.inner_folds(trials, n_inner_folds)]
        return [*inner, (self.known, self.test)]

    def is_unseen(self, trials: Trials, rows: np.ndarray) -> bool:
        """Tell whether ``rows`` hold only people who are not on the training side."""
        return not np.isin(trials.subject[rows], trials.subject[self.train]).any()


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
    folds, person = _roles(trials, protocol, settings, seed)
    if final:
        folds = [np.where(folds[0] == _TEST, _TRAIN, folds[0])]
    splits = (_as_split(roles, person, protocol == "within_subject") for roles in folds)
    return [replace(s, profile=find_profile(trials, s.known, stated)) for s in splits]


def final_split(
    trials: Trials,
    protocol: Protocol,
    settings: SplitSettings,
    seed: int,
    stated: Profile = UNSTATED,
) -> Split:
    """Return the final model's one fold."""
    return make_splits(trials, protocol, settings, seed, stated, final=True)[0]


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
    splits = make_splits(trials, protocol, settings, seed, stated, final)
    if len(splits) != n_folds and not final:
        raise UserError(
            f"The raw files name {n_folds} subjects, but {len(splits)} have trials. List those "
            "under the data set's `subjects`, or give `split.folds` a number."
        )
    profiles = [split.profile.model_dump_json() for split in splits]
    stored = {"roles": [s.roles for s in splits], "person": splits[0].person, "profiles": profiles}
    write_arrays(out, stored | {"separate": splits[0].separate}, FORMAT_VERSION)


def read_split(path: Path, fold: int) -> Split:
    """Open one stored fold."""
    arrays = read_arrays(path, FORMAT_VERSION)
    person, separate = arrays.get("person", np.arange(0)), bool(arrays.get("separate"))
    split = _as_split(arrays["roles"][fold], person, separate)
    profile = arrays["profiles"][fold] if "profiles" in arrays else "{}"
    return replace(split, profile=Profile.model_validate_json(profile))


def overlap_groups(trials: Trials) -> np.ndarray:
    """Number the trials so that those joined by a chain of overlapping windows share a number."""
    groups = np.zeros(len(trials), dtype=np.int64)
    group, recording, reach = -1, None, -math.inf
    for row in np.lexsort((trials.start, trials.recording)):
        if trials.recording[row] != recording or trials.start[row] >= reach - _TOLERANCE:
            group, recording, reach = group + 1, trials.recording[row], -math.inf
        groups[row], reach = group, max(reach, trials.end[row])
    return groups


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


def _as_split(roles: np.ndarray, person: np.ndarray, separate: bool) -> Split:
    train, validation, test = (np.flatnonzero(roles == side) for side in _SIDES)
    unassigned = np.flatnonzero((roles == _REFIT_ONLY) | ((roles == _UNUSED) & (not len(test))))
    return Split(train, validation, test, unassigned, person, roles=roles, separate=separate)


def _roles(
    trials: Trials, protocol: Protocol, settings: SplitSettings, seed: int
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
    return folds, copies.person if copies.shared else copies.person[:0]


def _paper(
    trials: Trials, copies: Copies, settings: SplitSettings, rng: np.random.Generator
) -> np.ndarray:
    roles = np.full(len(trials), _TRAIN, dtype=np.int8)
    if trials.reserved.any():
        roles[trials.reserved] = _TEST
        if not np.isin(trials.subject[trials.reserved], trials.subject[~trials.reserved]).any():
            return _with_validation_subjects(trials, copies.person, roles, settings, rng)
    groups = overlap_groups(trials)
    if not trials.reserved.any():
        roles[_draw(trials.y, groups, roles == _TRAIN, settings.test_fraction, rng)] = _TEST
    roles[_draw(trials.y, groups, roles == _TRAIN, settings.validation_fraction, rng)] = _VALIDATION
    return roles


def _draw(
    y: np.ndarray, groups: np.ndarray, free: np.ndarray, fraction: float, rng: np.random.Generator
) -> np.ndarray:
    """Mask a random ``fraction`` of each class's free groups, by the class of a group's first."""
    names, first = np.unique(groups[free], return_index=True)
    labels = y[free][first]
    drawn = [
        rng.permutation(names[labels == label])[: _share((labels == label).sum(), fraction)]
        for label in _as_met(labels)
    ]
    return free & np.isin(groups, np.concatenate(drawn))


def _share(count: int, fraction: float) -> int:
    """Round to at least one, and leave at least one."""
    return min(max(1, round(count * fraction)), count - 1)


def _blocked(trials: Trials, settings: SplitSettings) -> np.ndarray:
    roles = np.full(len(trials), _TRAIN, dtype=np.int8)
    roles[_latest(trials, roles == _TRAIN, settings.test_fraction)] = _TEST
    return _with_latest_validating(trials, roles, settings)


def _within_subject(trials: Trials, settings: SplitSettings) -> np.ndarray:
    """Test each person on the last bouts of each class, and validate on the bouts before those."""
    roles = np.full(len(trials), _UNUSED, dtype=np.int8)
    for name in levels_of(trials.subject):
        person = trials.take(rows := np.flatnonzero(trials.subject == name))
        own, bouts = np.full(len(rows), _TRAIN), bouts_of(person)
        own[_latest(person, own == _TRAIN, settings.test_fraction, bouts)] = _TEST
        own = _with_latest_validating(person, own, settings, bouts)
        own[(own == _UNUSED) & ~near(person, own == _TEST, settings.gap)] = _REFIT_ONLY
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
    roles = np.where(later, _TEST, _TRAIN).astype(np.int8)
    # A trial that lacks either might be from a later session.
    roles[(trials.nuisances["session"] == MISSING) | (trials.subject == MISSING)] = _UNUSED
    return _with_latest_validating(trials, roles, settings)


def _with_latest_validating(
    trials: Trials, roles: np.ndarray, settings: SplitSettings, bouts: np.ndarray | None = None
) -> np.ndarray:
    free = roles == _TRAIN
    clear = free & ~near(trials, roles == _TEST, settings.gap)
    latest = _latest(trials, free, settings.validation_fraction, bouts)
    if not (latest & clear).any():
        # In short recordings, the gap before the test trials takes all of those.
        latest = _latest(trials, clear, settings.validation_fraction, bouts)
    roles[latest] = _VALIDATION
    for later in (_TEST, _VALIDATION):
        too_close = near(trials, roles == later, settings.gap)
        roles[too_close & (roles < later)] = _UNUSED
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


def near(trials: Trials, marked: np.ndarray, gap: float) -> np.ndarray:
    """Mask the trials that come within ``gap`` seconds of a marked one in their recording."""
    _, recording = np.unique(trials.recording, return_inverse=True)
    close = np.zeros(len(trials), dtype=bool)
    for number in np.unique(recording[marked]):
        rows = np.flatnonzero(recording == number)
        starts, ends = (np.sort(edge[rows[marked[rows]]]) for edge in (trials.start, trials.end))
        begun = np.searchsorted(starts, trials.end[rows] + gap - _TOLERANCE)
        over = np.searchsorted(ends, trials.start[rows] - gap + _TOLERANCE, side="right")
        close[rows] = begun > over
    return close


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
    if len(strata := _by_class(trials, person, people)) > 1:
        parts = [np.concatenate(strata)[n::n_folds] for n in range(n_folds)]
    folds = []
    for tested in parts:
        roles = np.where(np.isin(person, tested), _TEST, _TRAIN).astype(np.int8)
        # A trial with no subject might be the test person's.
        roles[person == MISSING] = _UNUSED
        folds.append(_with_validation_subjects(trials, person, roles, settings, rng))
    return folds


def _by_class(trials: Trials, person: np.ndarray, people: np.ndarray) -> list[np.ndarray]:
    """Group ``people`` by their class, if each has one. Otherwise they stay one group.

    A fold that tests more of one class trains on fewer of it, which pulls its score below chance.
    """
    if not is_between_people(trials.y, trials.subject):
        return [people]
    names, first = np.unique(person, return_index=True)
    labels = trials.y[first[np.searchsorted(names, people)]]
    return [people[labels == label] for label in _as_met(trials.y) if label in labels]


def _as_met(y: np.ndarray) -> np.ndarray:
    """Return the classes by their first trial. Their names' order must not draw the folds."""
    return y[np.sort(np.unique(y, return_index=True)[1])]


def _with_validation_subjects(
    trials: Trials,
    person: np.ndarray,
    roles: np.ndarray,
    settings: SplitSettings,
    rng: np.random.Generator,
) -> np.ndarray:
    people = rng.permutation(levels_of(person[roles == _TRAIN]))
    for candidates in _by_class(trials, person, people):
        wanted = math.ceil(len(candidates) * settings.validation_fraction)
        for name in candidates:
            own = person == name
            # Training keeps the last subject who has a class.
            if wanted and np.isin(trials.y[own], trials.y[(roles == _TRAIN) & ~own]).all():
                roles[own] = _VALIDATION
                wanted -= 1
    return roles


def _without_crossing(roles: np.ndarray, copies: Copies) -> np.ndarray:
    """Set aside each copy that lies on another side than the first of its kind that is used."""
    used = np.flatnonzero(roles != _UNUSED)
    kinds, first = np.unique(copies.original[used], return_index=True)
    side = np.full(len(roles), _UNUSED)
    side[kinds] = roles[used[first]]
    return np.where(roles == side[copies.original], roles, _COPY).astype(np.int8)


def _check(trials: Trials, protocol: Protocol, roles: np.ndarray) -> None:
    fix = {
        "paper": "Add trials. Overlapping windows stay together, so for those use `blocked`.",
        "blocked": "Add trials, or lower `split.gap`.",
        "cross_session": "Add trials to the first sessions, or lower `split.gap`.",
        "within_subject": "Add trials, lower `split.gap`, or leave them out with `subjects`.",
        "cross_subject": "Record each class from more subjects, or raise `split.folds`.",
    }[protocol]
    if n_copies := (roles == _COPY).sum():
        fix = f"{n_copies:,} were set aside, since they are copies of others. Remove those. {fix}"
    for side, name in _SIDES.items():
        if not (roles == side).any():
            raise UserError(f"The protocol {protocol} leaves no {name} trials. {fix}")
    if trials.values is not None and not np.ptp(trials.values[roles == _TRAIN]):
        raise UserError(f"The protocol {protocol} leaves just one value to train on. {fix}")
    untrained = np.setdiff1d(trials.y, trials.y[roles == _TRAIN])
    if len(untrained):
        names = some(f"'{trials.classes[label]}'" for label in untrained)
        raise UserError(f"The protocol {protocol} leaves no training trials of {names}. {fix}")
