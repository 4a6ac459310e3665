"""What the processor can do."""

from functools import cache

import torch


@cache
def cpu_has_bfloat16() -> bool:
    """Tell whether bfloat16 pays here. Without these instructions it is emulated, and slow."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
