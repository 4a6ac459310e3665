"""What all settings share: strict keys, lax values and readable errors."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from autobayes.errors import UserError, unknown

Kind = Literal["table", "signal", "image"]
Preset = Literal["fast", "paper"]
Protocol = Literal["paper", "blocked", "cross_session", "within_subject", "cross_subject"]
Device = Literal["auto", "cpu", "cuda"]
Method = Literal["autobayes", "hbnn"]

Fraction = Annotated[float, Field(gt=0, lt=1)]
Probability = Annotated[float, Field(ge=0, lt=1)]
# The limits are far above any study's needs, and keep a slip from filling the memory.
Count = Annotated[int, Field(ge=1, le=100)]
Folds = Annotated[int, Field(ge=2, le=1000)]
Size = Annotated[int, Field(ge=1, le=10_000)]
Share = Annotated[float, Field(ge=0, le=1)]

# Snakemake hands over the values inside `--config` as strings, these among them.
_NULL_WORDS = ("null", "None", "~")


def as_list(value: Any) -> Any:
    """Read ``a,b`` or a lone number as a list."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    return [value] if isinstance(value, int | float) else value


Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class Settings(BaseModel):
    """A frozen group of settings that refuses unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise unknown("key", str(key), cls.model_fields)
        return {key: _without_null_words(value) for key, value in values.items()}

    @classmethod
    def parse(cls, values: Mapping[str, Any], where: str = "") -> Self:
        """Validate ``values``, which stand under the key ``where`` in the config."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise UserError(_describe(error, where)) from None

    def updated(self, changes: Mapping[str, Any], where: str = "") -> Self:
        """Return a validated copy with ``changes`` applied."""
        return self.parse({**self.model_dump(), **changes}, where) if changes else self


def _without_null_words(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_null_words(item) for item in value]
    return None if isinstance(value, str) and value in _NULL_WORDS else value


def _describe(error: ValidationError, where: str) -> str:
    first = error.errors()[0]
    steps = [step for step in (where, *first["loc"]) if isinstance(step, str) and step]
    # Pydantic names the member of a union that it tried, such as `literal['each']`.
    key = ".".join(step for step in steps if "[" not in step and "-" not in step)
    place = f"Config key '{key}'" if key else "Config"
    if first["type"] == "value_error":
        return f"{place}: {first['ctx']['error']}"
    if first["type"] == "missing":
        return f"{place} is needed. config/README.md describes it."
    return f"{place}: {first['msg']}, but it is {first['input']!r}."
