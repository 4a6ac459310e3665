"""Converts the models that earlier releases stored, in formats 1 to 3. Only the loader knows of it.

Such a model is a folder with a file or two for each part. There is one function for each kind of
file, which returns today's classes.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from autobayes.config.recipe import Recipe
from autobayes.data import covariance
from autobayes.data.logits import SMALLEST_PROBABILITY, log_softmax
from autobayes.data.scaling import Scaler, bin_means
from autobayes.data.trials import Trials
from autobayes.features.alignment import Reference
from autobayes.features.views.catalogue import FIXED_VIEWS, Features
from autobayes.features.views.reduction import Reduction
from autobayes.features.views.scaling import ViewScaler
from autobayes.files import read_arrays, read_json, with_prefix
from autobayes.learners.baselines.forest import Forest
from autobayes.learners.linear.lda import Linear
from autobayes.learners.linear.radial import RadialBasis
from autobayes.learners.protocol import Decoder
from autobayes.model.blend import Blend
from autobayes.model.ensemble import Ensemble
from autobayes.model.monitor.core import Monitor
from autobayes.model.monitor.features import BandPowers
from autobayes.model.monitor.filling import Filling
from autobayes.model.monitor.gaussians import Gaussians, WithinPerson
from autobayes.model.monitor.ranges import Ranges
from autobayes.model.person.adapter import DRIFT, Adapter
from autobayes.model.person.calibration import Calibration, Tuning
from autobayes.model.person.guard import Guard
from autobayes.model.person.hierarchy import Hierarchy, OwnClasses
from autobayes.model.person.methods import DESCRIPTIONS, Adapted
from autobayes.model.person.observed import PARTS, Observed, Observer, PersonFeatures, Tasks
from autobayes.model.person.recentring import Covariances, Recentred, Recentring
from autobayes.reading.options import InputSpec

LAST_VERSION = 3
_EARLIER = "an earlier release fitted it. Fit it again for that"


def model_fields(folder: Path, about: Mapping[str, Any], spec: InputSpec) -> dict[str, Any]:
    """Return the fields of a ``Model``. ``about`` is its ``model.json``, whose files are intact."""
    fields: dict[str, Any] = {
        name: about.get(name) for name in ("aligned", "origin", "n_labels", "shares")
    }
    fields |= {"spec": spec, "ensemble": (members := ensemble(folder, spec))}
    if "reference.npz" in (files := about["files"]):
        fields["reference"] = Reference(**_arrays(folder / "reference.npz"))
    if "monitor.npz" in files:
        fields["monitor"] = monitor(_arrays(folder / "monitor.npz"))
    if "population.json" in files:
        fields["adapter"] = adapter(*_described(folder, "population"))
    elif "head.npz" in files:
        fields["adapter"] = prior_adapter(len(spec.classes))
    if "person.json" in files:
        fields["calibration"] = calibration(*_described(folder, "person"))
    elif about["n_labels"]:  # Format 1 had no other method.
        fields["calibration"] = Calibration(Tuning("regression", weight=1))
    if (done := fields.get("calibration")) and done.method == "regression":
        fields["calibration"] = replace(
            done, adapted=(own := regression(folder, len(spec.classes)))
        )
        if own.reads == "network":
            observer = NetworkObserver(fields["adapter"].observer.features, None, members)
            fields["adapter"] = replace(fields["adapter"], observer=observer)
    return fields


def monitor(arrays: Mapping[str, np.ndarray]) -> Monitor:
    """Convert ``monitor.npz``. It had a second limit on a trial's size, which caught no more."""
    kinds: dict[str, Any] = {"features": BandPowers, "people": Gaussians, "person": Gaussians}
    kinds |= {"within": WithinPerson, "filling": Filling, "ranges": Ranges}
    parts = {name: _part(kind, arrays, name) for name, kind in kinds.items()}
    old = parts["ranges"]
    parts["ranges"] = replace(old, weights=old.weights[0], sizes=old.sizes[:, 0])
    names, is_ring = tuple(arrays["names"].tolist()), bool(arrays["is_ring"])
    return Monitor(names, dispensable=arrays["dispensable"], is_ring=is_ring, **parts)


def adapter(about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Adapter:
    """Convert ``population.json`` and ``.npz``. Its gains were those of other methods, and go."""
    usual = arrays.get("usual_logs", np.zeros(1))
    linear = _part(Linear, arrays, "recentring")
    stored = [*map(tuning, about.get("rehearsals") or about.get("plans", ()))]
    tunings = [each for each in stored if each.method in DESCRIPTIONS]
    # Format 2 had no row for doing nothing, and kept a typical recording's variance.
    tunings += [Tuning("none", each.budget) for each in stored if "plans" in about]
    guard = about.get("guard") or {"spread": ((about["usual"] or {}).get("spread", 0) / 2) ** 0.5}
    directions = with_prefix(arrays, "reduction:")
    features = PersonFeatures(tuple(about["scored"]), reduction(directions) if directions else None)
    return Adapter(
        Observer(features, _part(Covariances, arrays, "covariances")),
        _part(Hierarchy, arrays, "plain"),
        usual,
        {"recentring": Recentring(linear, usual)} if linear else {},
        Guard(
            guard["spread"],
            guard.get("log_amplitudes") or Guard.log_amplitudes,
            guard.get("share", 0) / 2,
        ),
        tunings,
        (about.get("tracking") or {"refusal": _EARLIER})["refusal"],
        DRIFT if about.get("drift") else "",
        no_gain=f"No gain is promised, since {_EARLIER}.",
    )


def prior_adapter(n_classes: int) -> Adapter:
    """Format 1 knew nothing of how people differ. Its scores get a prior, which labels can move."""
    eye = np.eye(n_classes)
    people = Hierarchy(0 * eye[0], eye / 2, 2 * (eye - 1 / n_classes), eye, np.ones(n_classes))
    observer = Observer(PersonFeatures(("ensemble",)))
    return Adapter(observer, people, people.origin, untrackable=_EARLIER)


def tuning(stored: Mapping[str, Any]) -> Tuning:
    """Convert a method's settings. Format 2 called the regression "head", and did not temper it."""
    method, factor = stored.get("method") or stored["way"], stored["sharpness"]
    if method == "head":
        method, factor = "regression", 1
    score = stored["score"] if "score" in stored else stored["gain"] - stored["error"]
    return Tuning(method, stored["budget"], stored["trust"], factor, score, stored["accuracy"])


def calibration(about: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Calibration:
    """Convert ``person.json`` and ``.npz``."""
    adapted: Adapted | None = None
    if "means" in arrays:
        adapted = OwnClasses(*(arrays[name] for name in ("origin", "basis", "means", "variances")))
    if own := with_prefix(arrays, "recentred:"):
        adapted = Recentred(
            own["whitener"], Linear(own["coef"], own["intercept"]), arrays["offset"]
        )
    return DoubtingCalibration(
        tuning(about.get("rehearsal") or about["plan"]),
        adapted,
        about.get("remarks", ""),
        subject=about.get("subject", ""),
        anchors=arrays["anchors"] if len(arrays.get("anchors", ())) else None,
        doubtful=tuple(arrays.get("doubtful", ())),
    )


@dataclass(frozen=True)
class DoubtingCalibration(Calibration):
    """Keeps the ensemble's answer where that is a class which the recording may have lacked."""

    doubtful: tuple[int, ...] = ()

    def probabilities(self, observed: Observed) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        stands = np.isin(observed["logs"].argmax(axis=1, keepdims=True), self.doubtful)
        return np.where(
            stands, Calibration().probabilities(observed), super().probabilities(observed)
        )


@dataclass(frozen=True)
class Regression:
    """The method ``regression``: linear in the ensemble's scores and the features' directions."""

    mean: np.ndarray
    projection: np.ndarray
    linear: Linear
    reads: str

    def __call__(self, observed: Observed) -> tuple[np.ndarray, np.ndarray]:
        """Return the ensemble's scores, and the person's."""
        directions = (observed[self.reads] - self.mean) @ self.projection
        directions /= np.sqrt(np.square(directions).mean(axis=1, keepdims=True) + 1e-6)
        return observed["logs"], self.linear(np.hstack([observed["logs"], directions]))


def regression(folder: Path, n_classes: int) -> Regression:
    """Convert ``head.npz`` and ``.safetensors``: a hierarchical network with no hidden layer."""
    arrays, tensors = _arrays(folder / "head.npz"), _tensors(folder / "head.safetensors", "hbnn")[0]
    matrix = (tensors["shared.mean"] + tensors["0.offset.mean"]).reshape(-1, n_classes)
    matrix /= np.sqrt(len(matrix))
    reads = "network" if arrays.get("reads_network", True) else "features"
    return Regression(arrays["mean"], arrays["projection"], Linear(matrix[:-1], matrix[-1]), reads)


@dataclass(frozen=True)
class NetworkObserver(Observer):
    """Before format 3, the regression read the first graph model's representation."""

    ensemble: Any = None

    def __call__(self, trials: Trials, tasks: Tasks, parts: Collection[str] = PARTS) -> Observed:
        """Return what is observed, with that."""
        from autobayes.learners.graph.blocks import Trunk

        first = next(iter(self.ensemble.members.values()))
        first = first.model if isinstance(first, Mirrored) else first
        # The shared trunk comes first, or else that of the first block.
        trunk = next(layer for layer in first.network.modules() if isinstance(layer, Trunk))
        features = trunk(first.inputs(trials, np.arange(len(trials)))).numpy()
        return super().__call__(trials, tasks, parts) | {"network": features}


def ensemble(folder: Path, spec: InputSpec) -> Ensemble:
    """Convert ``ensemble.json``, and the members whose files it names."""
    about = read_json(folder / "ensemble.json", LAST_VERSION)
    paths = [folder / Path(file).name for file in about["weights"]]
    weights = {Path(file).stem: weight for file, weight in about["weights"].items()}
    powers = np.broadcast_to(about["sharpness"], len(weights)).tolist()
    kind = Blend if np.ndim(about["sharpness"]) else AveragingBlend
    return Ensemble(
        {path.stem: MEMBERS[path.suffix](path, spec) for path in paths},
        kind(weights, dict(zip(weights, powers, strict=True))),
    )


@dataclass(frozen=True)
class AveragingBlend(Blend):
    """Format 1's blend: the members' average, raised to one power."""

    def predict(self, tasks: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the (trials, classes) posterior."""
        average = sum(self.weights[name] * tasks[name] for name in self.used)
        power = max(self.inverse_temperatures.values())
        return np.exp(log_softmax(power * np.log(np.maximum(average, SMALLEST_PROBABILITY))))


@dataclass(frozen=True, eq=False)
class ShrunkTangent(Features):
    """The tangent spaces of formats 1 and 2, whose covariances had a fixed shrinkage."""

    def of_signals(self, x: np.ndarray) -> np.ndarray:
        """Return the tangent vectors."""
        x, stored = self.scaler(x) if self.scaler else x, self.arguments
        x = x if self.mixing is None else self.mixing @ x
        if "filters" in stored:
            x = (
                stored["filters"]
                @ bin_means(x, stored["n_bins"]).reshape(len(x), -1, x.shape[1]).mT
            )
            x = np.concatenate([np.broadcast_to(stored["evoked"], x.shape), x], axis=1)
        if "sections" in stored:
            from scipy.signal import sosfiltfilt

            x = sosfiltfilt(stored["sections"], x, padlen=min(27, x.shape[2] - 1))
        matrices = 1.01 * covariance.shrunk(covariance.covariances(x.astype(float)), 1 / 101)
        return covariance.tangent_vectors(matrices, covariance.inverse_root(stored["reference"]))


def features(arrays: Mapping[str, np.ndarray]) -> Features:
    """Convert the fitted view of a head or a baseline."""
    name, arguments = str(arrays["features"]), with_prefix(arrays, "argument:")
    fields: Any = {key: arguments.pop(key, None) for key in ("mixing", "columns")}
    kind = ShrunkTangent if name == "tangent" else Features
    name = {"filter_bank": "tangent", "smoothed": "evoked"}.get(name, name)
    return kind(name, arguments, Scaler(**with_prefix(arrays, "scaler:")), **fields)


def reduction(arrays: Mapping[str, np.ndarray]) -> Reduction:
    """Convert the views' principal directions."""
    names = [name for name in FIXED_VIEWS if f"{name}:directions" in arrays]
    return Reduction(
        {name: ViewScaler(**with_prefix(arrays, f"{name}:scaler:")) for name in names},
        {name: arrays[f"{name}:directions"] for name in names},
    )


def head(path: Path, spec: InputSpec) -> Decoder:
    """Convert a linear head's ``.ridge`` file."""
    arrays = _arrays(path)
    view: Any = features(arrays) if "features" in arrays else Features(str(arrays["view"]))
    if basis := with_prefix(arrays, "basis:"):
        reduced = reduction(with_prefix(basis, "reduction:"))
        view = RadialBasis(reduced, basis["landmarks"], basis["squared_norms"])
    scaler = ViewScaler(**with_prefix(arrays, "ridge:scaler:"))
    return Decoder(view, Linear(arrays["ridge:coef"], arrays["ridge:intercept"], scaler))


def baseline(path: Path, spec: InputSpec) -> Decoder:
    """Convert a baseline's ``.npz`` file. One that predicts a constant was never blended."""
    arrays = _arrays(path)
    weights = with_prefix(arrays, "weight:")
    if arrays["rule"] == "eegnet":
        from autobayes.learners.baselines.eegnet_layers import FittedEEGNet

        return Decoder(features(arrays), FittedEEGNet(weights))
    if arrays["rule"] == "forest":
        return Decoder(features(arrays), Forest(**weights))
    linear = Linear(weights["coef"].T, weights["intercept"]).among(
        weights["spread"].sum(axis=0) > 0
    )
    return Decoder(features(arrays), linear)


def graph_model(path: Path, spec: InputSpec) -> Any:
    """Convert a graph model's ``.safetensors`` file."""
    from autobayes.learners.graph.inputs import Inputs
    from autobayes.learners.graph.layers import DataShape
    from autobayes.learners.graph.predictor import GraphModel

    arrays, about = _tensors(path)
    scaler, reduced = with_prefix(arrays, "scaler."), with_prefix(arrays, "reduction.")
    model = GraphModel(
        about["plan"],
        DataShape(**about["shape"]),
        Recipe.parse({k: v for k, v in about["recipe"].items() if k in Recipe.model_fields}),
        {k: v for k, v in arrays.items() if not k.startswith(("scaler.", "reduction."))},
        Inputs(Scaler(**scaler) if scaler else None, reduction(reduced) if reduced else None),
        about["levels"],
    )
    if not about.get("twin_channels"):
        return model
    # The words in the classes' names paired them.
    names, other = [name.lower() for name in about["classes"]], {"left": "right", "right": "left"}
    twins = (re.sub("left|right", lambda side: other[side[0]], name) for name in names)
    classes = [names.index(twin) if twin in names else n for n, twin in enumerate(twins)]
    return Mirrored(model, np.array(about["twin_channels"]), np.array(classes))


@dataclass(frozen=True)
class Mirrored:
    """A graph model that learned from mirror images too, and so predicts both ways round."""

    model: Any
    channels: np.ndarray
    classes: np.ndarray

    def predict_proba(self, trials: Trials) -> np.ndarray:
        """Average the posteriors of the trials and of their mirror images."""
        mirrored = self.model.predict_proba(replace(trials, x=trials.x[:, self.channels]))
        return (self.model.predict_proba(trials) + mirrored[:, self.classes]) / 2


def hierarchical_network(path: Path, spec: InputSpec) -> Any:
    """Convert the ``.hbnn`` file of an ``HBNNClassifier``."""
    from autobayes.learners.hbnn.learner import HierarchicalModel
    from autobayes.learners.hbnn.posterior import Gaussian, Group, Posterior

    def part(name: str) -> Gaussian:
        return Gaussian(**with_prefix(arrays, f"{name}."))

    arrays, about = _tensors(path)
    networks = {
        name: Posterior(
            own["sizes"],
            part(f"{name}.shared"),
            [
                Group(part(f"{name}.{g}.offset"), part(f"{name}.{g}.log_scale"))
                for g in range(own["groups"])
            ],
        )
        for name, own in about["networks"].items()
    }
    scaler, owners = Scaler(**with_prefix(arrays, "scaler.")), np.array(about["owners"])
    return HierarchicalModel(scaler, about["subjects"], owners, about["seed"], **networks)


def _tensors(path: Path, key: str = "autobayes") -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a safetensors file's arrays, and the JSON in its metadata."""
    from safetensors import safe_open

    with safe_open(path, "numpy") as stored:
        arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        return arrays, json.loads(stored.metadata()[key])


MEMBERS = {
    ".ridge": head,
    ".npz": baseline,
    ".safetensors": graph_model,
    ".hbnn": hierarchical_network,
}


def _arrays(path: Path) -> dict[str, np.ndarray]:
    return read_arrays(path, LAST_VERSION)


def _described(folder: Path, name: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    return read_json(folder / f"{name}.json", LAST_VERSION), _arrays(folder / f"{name}.npz")


def _part(kind: Any, arrays: Mapping[str, np.ndarray], name: str) -> Any:
    """Build a dataclass from the arrays ``name:field``, or return None if there are none."""
    stored = with_prefix(arrays, f"{name}:")
    return kind(**stored) if stored else None
