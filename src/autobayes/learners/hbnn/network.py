"""The network f(W, x) under Gaussian weights: ReLU layers, each divided by √fan-in."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from autobayes.hardware import cpu_has_bfloat16
from autobayes.learners.hbnn.posterior import Weights, layer_lengths

# Below this many multiplications, converting to bfloat16 costs more than it saves.
_LARGE_PRODUCT = 2_000_000


def local_logits(weights: Weights, x: Tensor, samples: int, generator: torch.Generator) -> Tensor:
    """Sample logits, as (samples, trials, classes), by local reparameterisation.

    It draws each unit's input, which is Gaussian given the layer below, and not the weights
    (Kingma et al., 2015). A trial's logits keep their distribution, but trials share no noise.
    """
    means, variances = (_matrices(part, weights.sizes) for part in (weights.mean, weights.variance))
    for depth, (mean, variance) in enumerate(zip(means, variances, strict=True)):
        inputs = _layer_input(x, depth)
        shape = (samples, x.shape[-2], mean.shape[1])
        noise = torch.randn(shape, generator=generator, device=x.device)
        deviation = _product(inputs.square(), variance).sqrt()
        x = torch.addcmul(_product(inputs, mean), deviation, noise)
    return x


def sampled_logits(weights: Weights, x: Tensor, samples: int, generator: torch.Generator) -> Tensor:
    """Sample logits, as (samples, trials, classes), from whole networks drawn from ``weights``."""
    mean, deviation = weights.mean, weights.variance.sqrt()
    noises = (torch.randn(len(mean), generator=generator, device=x.device) for _ in range(samples))
    networks = (mean.addcmul(deviation, noise).to(x) for noise in noises)
    return torch.stack([logits(network, weights.sizes, x) for network in networks])


def logits(weights: Tensor, sizes: Sequence[int], x: Tensor) -> Tensor:
    """Run one network."""
    for depth, matrix in enumerate(_matrices(weights, sizes)):
        x = _product(_layer_input(x, depth), matrix)
    return x


def _matrices(flat: Tensor, sizes: Sequence[int]) -> Iterator[Tensor]:
    for piece, fan_out in zip(flat.split(layer_lengths(sizes)), sizes[1:], strict=True):
        yield piece.view(-1, fan_out)


def _layer_input(x: Tensor, depth: int) -> Tensor:
    # Dividing by √fan-in lets one scale τ_g^-1/2 mean the same in layers of any width.
    return pad(x.relu() if depth else x, (0, 1), value=1) * (x.shape[-1] + 1) ** -0.5


def _product(inputs: Tensor, matrix: Tensor) -> Tensor:
    # Rounding to bfloat16 is far below the weight noise. Who passes float64 wants none of it.
    large = inputs.numel() * matrix.shape[1] >= _LARGE_PRODUCT
    if large and inputs.dtype == torch.float32 and inputs.is_cpu and cpu_has_bfloat16():
        return (inputs.bfloat16() @ matrix.bfloat16()).float()
    return inputs @ matrix
