"""Settings of the downloads, under ``downloads``."""

from pathlib import Path

from pydantic import NonNegativeInt, field_validator

from autobayes.config.base import Settings


class DownloadSettings(Settings):
    """Where missing raw files come from, and how they are checked."""

    mirror: str | None = None
    checksums: Path | None = None
    retries: NonNegativeInt = 3

    @field_validator("mirror")
    @classmethod
    def _check_address(cls, mirror: str | None) -> str | None:
        if mirror is not None and not mirror.lower().startswith(("http://", "https://")):
            raise ValueError(
                f"'{mirror}' must start with http:// or https://. For a folder, set raw_dir."
            )
        return mirror
