"""The config, resolved and checked for one data set: preset first, then the user's overrides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from itertools import product
from typing import Any, TypeVar, get_args

from autobayes.config.base import Kind, Method, Preset, Protocol
from autobayes.config.calibration import CalibrationSettings
from autobayes.config.data import DataSettings, ReadingSettings, TargetKind
from autobayes.config.hbnn import HbnnSettings, hbnn_defaults
from autobayes.config.presets import default_recipe, default_refit, default_stacking
from autobayes.config.profile import Profile
from autobayes.config.recipe import Recipe
from autobayes.config.schema import Config, StudyKeys
from autobayes.config.search import SearchSettings
from autobayes.config.split import SplitSettings
from autobayes.config.stacking import StackingSettings
from autobayes.datasets.registry import resolve_dataset
from autobayes.datasets.source import Source, load_source
from autobayes.errors import UserError, unknown
from autobayes.graphs.catalogue import find_plan
from autobayes.graphs.plan import Plan
from autobayes.learners.catalogue import REGRESSORS, chosen_baselines, views_for
from autobayes.learners.plans import (
    COMBINATIONS,
    chosen_plans,
    modelled_nuisances,
    user_learners,
    user_plans,
)
from autobayes.learners.search.rungs import Rung, finalist_names, plan_rungs
from autobayes.pipeline.member import Member
from autobayes.pipeline.registry import KINDS, MemberKind

Members = dict[str, tuple[MemberKind, Member]]
Choice = TypeVar("Choice", bound=str)


@dataclass(frozen=True)
class Study:
    """All that is run on one data set. ``source_name`` is the module that reads it.

    ``plans`` are the models asked for, and ``user_graphs`` names the user's. Recipes, ``refit`` and
    ``rungs`` go by protocol. ``base_recipes`` are the preset's, with ``training``.
    """

    dataset: str
    source_name: str
    source: Source
    data: DataSettings
    preset: Preset
    methods: tuple[Method, ...]
    protocols: tuple[Protocol, ...]
    plans: Mapping[str, Plan]
    user_graphs: tuple[str, ...]
    nuisances: tuple[str, ...]
    search: SearchSettings | None
    rungs: Mapping[str, list[Rung]]
    semi_supervised: tuple[float, ...]
    baselines: tuple[str, ...]
    learners: Mapping[str, str]
    views: tuple[str, ...]
    signal_profile: Profile
    frequencies: tuple[float, ...]
    alignment: bool
    refit: Mapping[str, bool]
    split: SplitSettings
    base_recipes: Mapping[str, Recipe]
    recipes: Mapping[tuple[str, str], Recipe]
    stacking: StackingSettings
    hbnn: HbnnSettings
    calibration: CalibrationSettings | None
    adaptation: bool
    _members: dict[tuple[str, bool], Members] = field(default_factory=dict, init=False, repr=False)

    def members(self, protocol: Protocol, final: bool = False) -> Members:
        """Return all that a fold fits, by name, each with its kind.

        The ``final`` model's fold always refits, since it is to learn from every trial.
        """
        if (key := (protocol, final or self.refit[protocol])) not in self._members:
            self._members[key] = {
                member.name: (kind, member)
                for kind in KINDS
                for member in import_module(kind.module).members(self, *key)
            }
        return self._members[key]

    @property
    def finalists(self) -> tuple[str, ...]:
        """The rows of the models that a search ends with."""
        return finalist_names(self.rungs[self.protocols[0]]) if self.search else ()

    @property
    def models(self) -> tuple[str, ...]:
        """The graph models that are trained in full, scored and combined."""
        return self.finalists or tuple(self.plans)

    @cached_property
    def partly_labelled(self) -> dict[str, tuple[str, float]]:
        """The semi-supervised runs by name, each with its model and its share of known subjects."""
        runs = product(self.plans, self.semi_supervised)
        return {f"{model}.known{share:g}": (model, share) for model, share in runs}

    @property
    def combinations(self) -> tuple[str, ...]:
        """The rows that combine others. All but ``ensemble`` need graph models."""
        return COMBINATIONS if self.plans else ("ensemble",)

    @property
    def rows(self) -> list[tuple[str, str]]:
        """The name and role of each row of the scores. The combinations follow the graph models."""
        members = self.members(self.protocols[0]).values()
        rows = [(row, kind.role) for kind, m in members if m.scored for row in m.row_names]
        combinations = [(name, "combination") for name in self.combinations]
        return rows[: len(self.models)] + combinations + rows[len(self.models) :]

    @property
    def blended(self) -> list[str]:
        """The rows that ``ensemble`` may use."""
        members = self.members(self.protocols[0]).values()
        return [row for _, member in members if member.blended for row in member.row_names]

    @cached_property
    def reads_views(self) -> bool:
        """Whether any head or graph model reads the stored views."""
        return bool(self.views) or any(r.inputs != ("trunk",) for r in self.recipes.values())

    @property
    def data_changes(self) -> str:
        """The data settings that are not the source's defaults, such as a variant's band."""
        changed = self.data.model_dump(mode="json", exclude_defaults=True)
        return ", ".join(f"{key}: {value}" for key, value in changed.items())


def resolve_studies(config: Config) -> dict[str, Study]:
    """Resolve each data set to run. Settings for the others are checked too, to catch typos."""
    if not config.datasets:
        raise UserError("Config key 'datasets' is empty. Name at least one.")
    named = dict.fromkeys([*config.datasets, *config.data, *config.per_dataset])
    # A data set that is not run needs no recipe for each of its models.
    unused = config.model_copy(update={"models": ("A",), "search": None, "quick": False})
    studies = {}
    for name in named:
        is_run = name in config.datasets
        resolved = resolve_dataset(name, config.data, config.raw_dir if is_run else None)
        studies[name] = _resolve(config if is_run else unused, name, *resolved)
    return {name: studies[name] for name in config.datasets}


def study_in_memory(config: Config, kind: Kind, target: TargetKind | None = None) -> Study:
    """Resolve the config for trials that are at hand, as it is for those that ``fit`` has read."""
    source = replace(load_source("stored"), kind=kind)
    return _resolve(config, "data", "stored", source, ReadingSettings(target=target))


def _resolve(
    config: Config, dataset: str, source_name: str, source: Source, data: DataSettings
) -> Study:
    shared = config.model_dump(include=set(StudyKeys.model_fields))
    overrides = config.per_dataset.get(dataset, {})
    keys = StudyKeys.parse(_merged(shared, overrides), f"per_dataset.{dataset}")
    for key in ("methods", "models", "protocols"):
        if getattr(keys, key) == ():
            raise UserError(f"Config key '{key}' is empty. Name at least one, or leave it out.")
    methods = _chosen("method", keys.methods or source.methods, get_args(Method))
    protocols = _chosen("protocol", keys.protocols or source.protocols, get_args(Protocol))
    if "cross_session" in protocols and getattr(data, "later_sessions", False) is None:
        data = data.updated({"later_sessions": True})
    if continuous := getattr(data, "target", None) == "continuous":
        # Those experiments count labels per class.
        keys = keys.model_copy(update={"adaptation": False, "calibration": None})
    has_frequencies = bool(keys.frequencies or source.frequencies)
    baselines = chosen_baselines(keys, source.kind, has_frequencies, continuous)
    views = views_for(source.kind, "fast" if keys.quick else config.preset, keys.views)
    if keys.quick and (keys.search or keys.semi_supervised):
        raise UserError("Config key 'quick' trains no graph. Leave out `search` and its kind.")
    if keys.quick and not views and not set(baselines) - {"majority", *REGRESSORS}:
        raise UserError("Config key 'quick' needs `views` or `baselines`. Name one.")
    if keys.search and keys.semi_supervised:
        raise UserError("Config key 'semi_supervised' needs fixed models. Leave out `search`.")
    graphs, nuisances = user_plans(config.graphs), modelled_nuisances(keys)
    plans = chosen_plans(keys, graphs, config.seed)
    per_model = {find_plan(name, graphs).name: changes for name, changes in keys.per_model.items()}
    base, recipes = {}, {}
    for protocol in protocols:
        preset = default_recipe(
            config.preset, source.kind, protocol, keys.alignment, len(nuisances)
        )
        base[protocol] = shared_recipe = preset.updated(keys.training, "training")
        for name in {**plans, **per_model}:
            changes = per_model.get(name, {})
            recipes[protocol, name] = shared_recipe.updated(changes, f"per_model.{name}")
    return Study(
        dataset=dataset,
        source_name=source_name,
        source=source,
        data=data,
        preset=config.preset,
        methods=methods,
        protocols=protocols,
        plans=plans,
        user_graphs=tuple(graphs),
        nuisances=nuisances,
        search=keys.search,
        rungs={
            name: plan_rungs(keys.search, len(plans), recipe.n_epochs)
            for name, recipe in base.items()
            if keys.search
        },
        semi_supervised=tuple(sorted(set(keys.semi_supervised) - {1}, reverse=True)),
        baselines=baselines,
        learners=user_learners(keys, [*plans, *graphs]),
        views=views,
        signal_profile=keys.signal_profile,
        frequencies=keys.frequencies,
        alignment=keys.alignment,
        refit={
            name: default_refit(config.preset, source.kind, name)
            if keys.refit is None
            else keys.refit
            for name in protocols
        },
        split=keys.split,
        calibration=keys.calibration if "cross_subject" in protocols else None,
        adaptation=keys.adaptation or bool(keys.calibration),
        base_recipes=base,
        recipes=recipes,
        stacking=default_stacking(config.preset).updated(keys.stacking, "stacking"),
        hbnn=hbnn_defaults(config.preset, dataset).updated(keys.hbnn, "hbnn"),
    )


def _chosen(what: str, names: Sequence[str], choices: Sequence[Choice]) -> tuple[Choice, ...]:
    for name in names:
        if name not in choices:
            raise unknown(what, name, choices)
    return tuple(choice for choice in choices if choice in names)


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if nested else value
    return merged
