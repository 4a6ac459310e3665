"""Settings of the downloads, under ``downloads``."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from autobayes.config.base import Settings


class DownloadSettings(Settings):
    """Where missing raw files come from, and how they are checked."""

    mirror: str | tuple[str, ...] | None = None
    checksums: Path | None = None
    retries: Annotated[int, Field(ge=0, le=100)] = 3
    parallel: Annotated[int, Field(ge=1, le=16)] = 4

    @property
    def mirrors(self) -> tuple[str, ...]:
        """The addresses that replace the publishers', in the order in which to try them."""
        return (self.mirror,) if isinstance(self.mirror, str) else self.mirror or ()

    @model_validator(mode="after")
    def _check_addresses(self) -> Self:
        for mirror in self.mirrors:
            if not mirror.lower().startswith(("http://", "https://")):
                raise ValueError(
                    f"mirror '{mirror}' must start with http:// or https://. For a folder, set "
                    "raw_dir."
                )
        return self
