"""Seeds that follow from a job's identity, so that the order of jobs cannot matter."""

import hashlib


def derive_seed(seed: int, *identity: str | int) -> int:
    """Mix the run's seed with what names a job, such as its model and fold. Never pass a path."""
    text = "\0".join(str(part) for part in (seed, *identity))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "big")
