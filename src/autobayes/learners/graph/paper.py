"""The encoder and decoder of Table 3 and appendix A.7."""

from torch import nn

from autobayes.config.recipe import Recipe
from autobayes.learners.graph.layers import ChannelsLast, DataShape

_FILTERS = 50
_DECODER_PLANES = 20


def trunk(shape: DataShape, n_in: int, recipe: Recipe) -> tuple[nn.Sequential, int]:
    """Build the encoder up to its last layer, FC(|Z|), and return it with its output's size."""
    if shape.kind == "table":
        return nn.Sequential(*_hidden_layers(n_in, recipe)), recipe.width
    n_chans, n_times = shape.x
    layers: list[nn.Module] = [ChannelsLast()]
    for planes, length in ((n_in, 15), (_FILTERS, 7), (_FILTERS, 3)):
        layers += _normalised(nn.Conv2d(planes, _FILTERS, (1, length), padding=(0, length // 2)))
    layers += [nn.Conv2d(_FILTERS, _FILTERS, (n_chans, 1), groups=_FILTERS), nn.Flatten()]
    return nn.Sequential(*layers), _FILTERS * n_times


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
        *_normalised(nn.ConvTranspose2d(_FILTERS, _FILTERS, (1, 3), padding=(0, 1))),
        *_normalised(nn.ConvTranspose2d(_FILTERS, _FILTERS, (1, 7), padding=(0, 3))),
        nn.ConvTranspose2d(_FILTERS, 1, (1, 15), padding=(0, 7)),
        nn.Flatten(1, 2),
    )


def _normalised(convolution: nn.Module) -> list[nn.Module]:
    return [convolution, nn.BatchNorm2d(_FILTERS), nn.ReLU(inplace=True)]


def _hidden_layers(n_in: int, recipe: Recipe) -> list[nn.Module]:
    return [
        layer
        for size in (n_in, recipe.width)
        for layer in (nn.Linear(size, recipe.width), nn.ReLU(), nn.Dropout(recipe.dropout))
    ]
