"""A stage is declared once. Snakemake's rule and the loop in the process both follow from that.

A declaration names the function to call and the files that it writes, and says for a job which
arguments it gets::

    @stage("evaluation.physiology:write_physiology", PROTOCOL, "patterns.csv", cost=COMBINING)
    def physiology(job):
        return given(trials=merge(job), seed=job.seed("physiology"))

Applied to a job, a stage gives a ``Call``. As an argument, a call stands for the place that it
writes to, and is thereby a job to wait for. All other arguments are settings.

A job leaves a receipt beside its first file, with its settings and a digest of its code, and runs
again when that differs from its call. Snakemake's own record would stay behind in ``.snakemake/``
when a folder is copied or moved.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from autobayes.ownership import files_of, receipt_of
from autobayes.pipeline.member import LIGHT, Cost
from autobayes.workflow.context import Job
from autobayes.workflow.digest import code_digest, digest

STAGES: dict[str, "Stage"] = {}
_LONGEST_SHOWN = 40


@dataclass(frozen=True)
class Given:
    """What a call is given. ``given`` describes the fields."""

    after: Iterable["Call"]
    code: tuple[str, ...]
    where: Mapping[str, Any]
    stamp: str
    arguments: Mapping[str, Any]


def given(
    *after: "Call",
    code: tuple[str, ...] = (),
    where: Mapping[str, Any] | None = None,
    reruns_with: str = "",
    **arguments: Any,
) -> Given:
    """Return the ``arguments`` of a stage's function, which gets ``out`` unasked.

    Args:
        after: Calls whose files it reads, though no argument names them.
        code: Modules and data files of ours that it uses, though it does not import them.
        where: Further arguments, which change no result, such as the device.
        reruns_with: Text that changes with anything else that the result depends on.
        arguments: Settings that are fit for JSON, and calls.
    """
    return Given(after, code, where or {}, reruns_with, arguments)


@dataclass(frozen=True, eq=False)
class Stage:
    """``function`` writes ``files`` into the folder ``out``, or else the one file ``out``."""

    name: str
    plan: Callable[[Job], Given]
    function: str
    out: str
    files: tuple[str, ...]
    cost: Cost | Callable[[Job], Cost]

    @cached_property
    def outputs(self) -> list[str]:
        """Its files, as patterns of Snakemake's wildcards."""
        return [f"{self.out}/{file}" for file in self.files] or [self.out]

    def __call__(self, job: Job, /, **wildcards: Any) -> "Call":
        """Return the call for a job. Wildcards that its files do not have are dropped."""
        known = {**job.wildcards, **wildcards, "root": job.run.root}
        own = {name: str(known[name]) for name in re.findall(r"{(\w+)}", self.outputs[0])}
        return job.run.calls.setdefault((self, *own.values()), Call(self, Job(job.run, own)))


def stage(
    function: str, out: str, *files: str, cost: Cost | Callable[[Job], Cost] = LIGHT, name: str = ""
) -> Callable[[Callable[[Job], Given]], Stage]:
    """Declare a stage that calls ``module:function`` of ours. Its rule must have its name."""

    def declare(plan: Callable[[Job], Given]) -> Stage:
        declared = Stage(name or plan.__name__, plan, f"autobayes.{function}", out, files, cost)
        return STAGES.setdefault(declared.name, declared)

    return declare


@dataclass(eq=False)
class Call:
    """A stage for one job."""

    stage: Stage
    job: Job
    _named: dict[str, list["Call"]] = field(default_factory=dict)

    @cached_property
    def out(self) -> str:
        """The file or folder that it writes."""
        return self.job.path(self.stage.out)

    @cached_property
    def outputs(self) -> list[str]:
        """Its files."""
        return list(map(self.job.path, self.stage.outputs))

    @property
    def result(self) -> Path:
        """The file that its receipt lies beside."""
        return Path(self.outputs[0])

    @cached_property
    def cost(self) -> Cost:
        """The memory and time to ask for."""
        return self.stage.cost(self.job) if callable(self.stage.cost) else self.stage.cost

    @cached_property
    def needs(self) -> list["Call"]:
        """The calls whose files it reads."""
        named = (call for name in self._words for call in self._named.get(name, ()))
        return list(dict.fromkeys([*named, *self._given.after]))

    @cached_property
    def receipt(self) -> dict[str, Any]:
        """All that decides the result, wherever the folder of results lies."""
        inputs = [call.outputs[0].removeprefix(call.job.run.root) for call in self.needs]
        settings = (name for name in self._given.arguments if name not in self._named)
        return {
            "function": self.stage.function,
            "code": code_digest(self.stage.function.partition(":")[0], *self._given.code),
            "inputs": digest([inputs, self._given.stamp]),
            "settings": {name: self._words[name] for name in settings},
        }

    def command(self) -> list[str]:
        """Return the arguments of ``python -m autobayes.workflow.job``."""
        # The job fills in the settings from its flags, which spares giving them twice.
        blank = self.receipt | {"settings": list(self.receipt["settings"])}
        words = self._words | {"receipt": json.dumps([self.outputs[0], blank], ensure_ascii=False)}
        flags = ((f"--{name.replace('_', '-')}", word) for name, word in words.items())
        return [self.stage.function, *(word for pair in flags for word in pair)]

    def changes(self) -> list[str]:
        """Say how this call differs from the one that made the stored result, if it does."""
        before = receipt_of(self.result)
        if not before.get("whole"):
            return ["nothing says what made the result"]
        changes = [*_differences(_settings(before), _settings(self.receipt))]
        changes += [
            f"the {k} changed" for k in ("code", "inputs") if before.get(k) != self.receipt[k]
        ]
        # Snakemake looks after the files that it knows of, and deletes the temporary ones.
        others = set(files_of(self.result)) - set(map(Path, self.outputs))
        return changes or [f"{file.name} is missing" for file in others if not file.exists()]

    @cached_property
    def _given(self) -> Given:
        return self.stage.plan(self.job)

    @cached_property
    def _words(self) -> dict[str, str]:
        """Each argument as ``autobayes.workflow.arguments`` reads it."""
        words = {}
        for name, value in {"out": self.out, **self._given.arguments, **self._given.where}.items():
            plain = partial(self._plain, name)
            value = plain(value) if isinstance(value, Call | Path) else value
            as_json = partial(json.dumps, default=plain, sort_keys=True, ensure_ascii=False)
            words[name] = value if isinstance(value, str) else as_json(value)
        return words

    def _plain(self, argument: str, value: Any) -> Any:
        if isinstance(value, Call):
            self._named.setdefault(argument, []).append(value)
            return value.out
        # In pydantic 2.11, just `model_dump` builds a serialiser that was deferred.
        if isinstance(value, BaseModel):
            return value.model_dump(mode="json", by_alias=True)
        return to_jsonable_python(value)


def with_needs(calls: Iterable[Call]) -> dict[Call, int]:
    """Return ``calls`` and all that they wait for, in an order to run them, each with its depth."""
    depths: dict[Call, int] = {}

    def visit(call: Call) -> int:
        if call not in depths:
            depths[call] = 1 + max(map(visit, call.needs), default=0)
        return depths[call]

    for call in calls:
        visit(call)
    return depths


def outputs_of(calls: Iterable[Call]) -> list[str]:
    """Return the files of all these calls."""
    return [file for call in calls for file in call.outputs]


def _settings(receipt: Mapping[str, Any]) -> dict[str, Any]:
    words = receipt.get("settings", {})
    return {name: json.loads(w) if w.startswith('{"') else w for name, w in words.items()}


def _differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    """Name the innermost settings that differ, with their values where those are short."""
    for name in {**now, **before}:
        old, new = before.get(name), now.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _differences(old, new)
        elif old != new:
            # A job's seed is derived from the run's, and says nothing to the user.
            short = name != "seed" and len(f"{old}{new}") <= _LONGEST_SHOWN
            yield f"{name} {old} is now {new}" if short else f"{name} changed"
