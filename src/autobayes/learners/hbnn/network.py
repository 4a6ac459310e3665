"""The network f(W, x) under Gaussian weights: ReLU layers, each divided by √fan-in."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from autobayes.hardware import cpu_has_bfloat16
from autobayes.learners.hbnn.posterior import Weights, layer_shapes

# Below this many multiplications, converting to bfloat16 costs more than it saves.
_LARGE_PRODUCT = 2_000_000


def local_logits(
    weights: Weights, sizes: Sequence[int], x: Tensor, samples: int, generator: torch.Generator
) -> Tensor:
    """Sample logits, as (samples, trials, classes), by local reparameterisation.

    It draws each unit's input, which is Gaussian given the layer below, and not the weights
    (Kingma et al., 2015). A trial's logits keep their distribution, but trials share no noise.
    """
    means = _matrices(weights.mean, sizes)
    variances = _matrices(weights.variance, sizes)
    for depth, (mean, variance) in enumerate(zip(means, variances, strict=True)):
        inputs = _with_bias(x.relu() if depth else x)
        shape = (samples, x.shape[-2], mean.shape[1])
        noise = torch.randn(shape, generator=generator, device=x.device)
        deviation = _product(inputs.square(), variance).sqrt()
        x = torch.addcmul(_product(inputs, mean), deviation, noise)
    return x


def sampled_logits(
    weights: Weights, sizes: Sequence[int], x: Tensor, samples: int, generator: torch.Generator
) -> Tensor:
    """Sample logits, as (samples, trials, classes), from whole networks drawn from ``weights``."""
    return torch.stack([logits(drawn, sizes, x) for drawn in weights.samples(samples, generator)])


def logits(weights: Tensor, sizes: Sequence[int], x: Tensor) -> Tensor:
    """Run one network."""
    for depth, matrix in enumerate(_matrices(weights, sizes)):
        x = _product(_with_bias(x.relu() if depth else x), matrix)
    return x


def _matrices(flat: Tensor, sizes: Sequence[int]) -> list[Tensor]:
    shapes = layer_shapes(sizes)
    pieces = flat.split([rows * columns for rows, columns in shapes])
    return [piece.view(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def _with_bias(x: Tensor) -> Tensor:
    # Dividing by √fan-in lets one scale τ_g^-1/2 mean the same in layers of any width.
    return pad(x, (0, 1), value=1.0) * (x.shape[-1] + 1) ** -0.5


def _product(inputs: Tensor, matrix: Tensor) -> Tensor:
    # Rounding to bfloat16 is far below the weight noise. Who passes float64 wants none of it.
    large = inputs.numel() * matrix.shape[1] >= _LARGE_PRODUCT
    if large and inputs.dtype == torch.float32 and inputs.is_cpu and cpu_has_bfloat16():
        return (inputs.bfloat16() @ matrix.bfloat16()).float()
    return inputs @ matrix
