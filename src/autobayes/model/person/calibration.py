"""What calibrating did for one person, and its stored form."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.data.logits import log_softmax
from autobayes.files import read_arrays, read_json, readable, with_prefix, write_arrays, write_json
from autobayes.model.person.features import Observed
from autobayes.model.person.methods import DESCRIPTIONS, Method, method_named
from autobayes.model.person.population import Person
from autobayes.model.person.recentring import Recentred
from autobayes.model.person.rehearsal import Rehearsal

FORMAT_VERSION = 2
_ARRAYS = ("anchors", "offset", "doubtful")


@dataclass(frozen=True)
class Calibration:
    """One person's calibration. As text, it says what was done and what to expect of it.

    Attributes:
        rehearsal: The method, with its trust and sharpness.
        remarks: Sentences for the user: why it held back, or what gain to expect.
        objection: Why the guard allowed no method on this recording, if it did not.
        subject: Whose recording it was, or "" if that named nobody.
        anchors: The features of the labelled trials, which ``suggest`` keeps away from.
        person: The classes under a Gaussian method.
        recentred: The classifier under recentring, which also takes ``offset`` off the blend.
        doubtful: Classes that the recording may have lacked. Where the blend names one, it stands.
    """

    rehearsal: Rehearsal
    remarks: str = ""
    objection: str = ""
    subject: str = ""
    anchors: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    person: Person | None = None
    recentred: Recentred | None = None
    offset: np.ndarray = field(default_factory=lambda: np.zeros(1))
    doubtful: np.ndarray = field(default_factory=lambda: np.arange(0))

    @classmethod
    def by(cls, method: Method, remarks: str = "") -> "Calibration":
        """Return one whose method was not rehearsed, and keeps nothing here."""
        return cls(Rehearsal(method, trust=1.0), remarks)

    @property
    def method(self) -> Method:
        """The name of the method that was taken."""
        return self.rehearsal.method

    def __str__(self) -> str:
        return f"{DESCRIPTIONS[self.method]} (method {self.method}). {self.remarks}".strip()

    def with_remark(self, remark: str) -> "Calibration":
        """Return a copy that says one thing more."""
        return replace(self, remarks=f"{self.remarks} {remark}".strip())

    def probabilities(self, observed: Observed) -> np.ndarray:
        """Return the (trials, classes) posterior. Under ``regression``, its scores are ``logs``."""
        logs, trust = observed.logs - self.offset, self.rehearsal.trust
        if self.person:
            logs = (1 - trust) * logs + trust * self.person.log_likelihood(observed.features)
        elif self.recentred:
            logs = (1 - trust) * logs + trust * self.recentred(observed.covariances)
        logs = logs if self.method == "none" else self.rehearsal.sharpness * logs
        if len(self.doubtful):
            stands = np.isin(observed.logs.argmax(axis=1), self.doubtful)
            logs = np.where(stands[:, None], observed.logs, logs)
        return np.exp(log_softmax(logs))

    def save(self, folder: Path) -> None:
        """Write ``person.json`` and ``person.npz``."""
        about = {name: getattr(self, name) for name in ("remarks", "objection", "subject")}
        about["rehearsal"] = asdict(self.rehearsal)
        write_json(folder / "person.json", about, FORMAT_VERSION)
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= vars(self.person) if self.person else {}
        if self.recentred:
            arrays |= {f"recentred:{name}": each for name, each in vars(self.recentred).items()}
        write_arrays(folder / "person.npz", arrays, FORMAT_VERSION)

    @classmethod
    def load(cls, folder: Path) -> "Calibration":
        """Open what ``save`` wrote, in any release."""
        about = read_json(folder / "person.json", FORMAT_VERSION)
        arrays = read_arrays(folder / "person.npz", FORMAT_VERSION)
        with readable(folder / "person.json"):
            if "plan" in about:  # Format version 1.
                about = {"rehearsal": about["plan"], "remarks": about["caveat"]}
            rehearsal = stored_rehearsal(about.pop("rehearsal"))
            about |= {name: arrays.pop(name) for name in _ARRAYS if name in arrays}
            if recentred := with_prefix(arrays, "recentred:"):
                return cls(rehearsal, **about, recentred=Recentred(**recentred))
            return cls(rehearsal, **about, person=Person(**arrays) if arrays else None)


def stored_rehearsal(stored: Mapping[str, Any]) -> Rehearsal:
    """Return a ``Rehearsal`` from its stored fields, which format version 1 named otherwise."""
    fields = dict(stored)
    if "way" in fields:
        fields["method"] = fields.pop("way")
        fields["score"] = fields.pop("gain") - fields.pop("error")
        if fields["method"] == "head":
            # That version never applied the sharpness.
            fields |= {"method": "regression", "sharpness": 1.0}
    return Rehearsal(method_named(fields.pop("method")), **fields)
