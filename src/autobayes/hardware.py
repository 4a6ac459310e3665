"""What the processor can do."""

from functools import cache

import torch


@cache
def cpu_has_bfloat16() -> bool:
    """Tell whether bfloat16 pays here. Without these instructions it is emulated, and slow."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


@cache
def has_bfloat16(device: torch.device) -> bool:
    """Tell the same of any device. NVIDIA's GPUs have it from Ampere on."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return cpu_has_bfloat16()
