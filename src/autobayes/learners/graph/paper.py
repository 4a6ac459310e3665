"""The encoder and decoder of Table 3 and appendix A.7."""

from collections.abc import Callable

from torch import nn

from autobayes.config.recipe import Recipe
from autobayes.learners.graph.layers import ChannelsLast, DataShape

_FILTERS = 50
_DECODER_PLANES = 20
_LONG, _MEDIUM, _SHORT = 15, 7, 3


def trunk(shape: DataShape, n_in: int, recipe: Recipe) -> tuple[nn.Sequential, int]:
    """Build the encoder up to its last layer, FC(|Z|), and return it with its output's size."""
    if shape.kind == "table":
        return nn.Sequential(*_hidden_layers(n_in, recipe)), recipe.width
    n_chans, n_times = shape.x
    return nn.Sequential(
        ChannelsLast(),
        *_normalised(_over_time(nn.Conv2d, _LONG, n_in)),
        *_normalised(_over_time(nn.Conv2d, _MEDIUM)),
        *_normalised(_over_time(nn.Conv2d, _SHORT)),
        nn.Conv2d(_FILTERS, _FILTERS, (n_chans, 1), groups=_FILTERS),
        nn.Flatten(),
    ), _FILTERS * n_times


def decoder(shape: DataShape, n_in: int, recipe: Recipe) -> nn.Sequential:
    """Build the decoder, whose output has the shape of X."""
    if shape.kind == "table":
        return nn.Sequential(*_hidden_layers(n_in, recipe), nn.Linear(recipe.width, shape.x[0]))
    n_chans, n_times = shape.x
    return nn.Sequential(
        nn.Linear(n_in, _DECODER_PLANES * n_times),
        nn.ReLU(),
        nn.Unflatten(1, (_DECODER_PLANES, 1, n_times)),
        ChannelsLast(),
        *_normalised(nn.ConvTranspose2d(_DECODER_PLANES, _FILTERS, (n_chans, 1))),
        *_normalised(_over_time(nn.ConvTranspose2d, _SHORT)),
        *_normalised(_over_time(nn.ConvTranspose2d, _MEDIUM)),
        _over_time(nn.ConvTranspose2d, _LONG, n_out=1),
        nn.Flatten(1, 2),
    )


def _over_time(
    kind: Callable[..., nn.Module], length: int, n_in: int = _FILTERS, n_out: int = _FILTERS
) -> nn.Module:
    return kind(n_in, n_out, (1, length), padding=(0, length // 2))


def _normalised(convolution: nn.Module) -> list[nn.Module]:
    return [convolution, nn.BatchNorm2d(_FILTERS), nn.ReLU(inplace=True)]


def _hidden_layers(n_in: int, recipe: Recipe) -> list[nn.Module]:
    return [
        layer
        for size in (n_in, recipe.width)
        for layer in (nn.Linear(size, recipe.width), nn.ReLU(), nn.Dropout(recipe.dropout))
    ]
