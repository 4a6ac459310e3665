import pytest
import torch
from support import tiny_recipe
from torch import nn

from autobayes.config.recipe import Recipe
from autobayes.graphs.catalogue import PAPER_PLANS
from autobayes.learners.graph.layers import Condition, DataShape
from autobayes.learners.graph.network import GraphNetwork

C, T, Y, S, Z = 6, 20, 4, 9, 64


def layers(module):
    """Name the layers that compute, in Table 3's notation."""
    names = []
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            kind = "ConvT" if layer.transposed else "Conv"
            groups = f"_{layer.groups}" if layer.groups > 1 else ""
            names.append(f"{kind}{layer.kernel_size}^{layer.out_channels}{groups}")
        elif isinstance(layer, nn.Linear):
            names.append(f"FC({layer.out_features})")
        elif isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            names.append("BN")
        elif isinstance(layer, nn.Dropout):
            names.append(f"Dropout({layer.p})")
        elif isinstance(layer, nn.ReLU):
            names.append("ReLU")
    return " ".join(names)


def paper_network(name, x=(C, T)):
    shape = DataShape("signal" if len(x) == 2 else "table", x, Y, (S,))
    return GraphNetwork(PAPER_PLANS[name], shape, Recipe())


def test_paper_networks_are_table_3():
    network = paper_network("B")
    assert layers(network.blocks["Z"]) == (
        "Conv(1, 15)^50 BN ReLU Conv(1, 7)^50 BN ReLU Conv(1, 3)^50 BN ReLU "
        f"Conv({C}, 1)^50_50 FC({Z})"
    )
    assert layers(network.decoder) == (
        f"FC({20 * T}) ReLU ConvT({C}, 1)^50 BN ReLU ConvT(1, 3)^50 BN ReLU "
        "ConvT(1, 7)^50 BN ReLU ConvT(1, 15)^1"
    )
    assert layers(network.blocks["Y"]) == f"FC({2 * Z}) BN ReLU FC({Y})"
    assert layers(network.adversaries["ZS"]) == f"FC({2 * Z}) BN ReLU FC({S})"
    assert layers(paper_network("Dz").blocks["S"]) == f"FC({2 * Z}) BN ReLU FC({S})"
    assert network.decoder(torch.zeros(2, Z)).shape == (2, C, T)


def test_a_classifier_of_x_is_the_cnn_and_tables_get_an_mlp():
    assert layers(paper_network("A").blocks["Y"]).endswith(f"Conv({C}, 1)^50_50 FC({Y})")
    hidden = "FC(128) ReLU Dropout(0.2) "
    assert layers(paper_network("B", x=(7,)).blocks["Z"]) == f"{2 * hidden}FC({Z})"


def test_s_joins_a_signal_as_an_outer_product():
    condition, x, s = Condition((C, T), S), torch.randn(2, C, T), torch.eye(S)[:2]
    joined = condition(x, s)
    assert torch.equal(joined[:, 0], x)
    expected = torch.outer(condition.over_channels(s[1]), condition.over_time(s[1]))
    torch.testing.assert_close(joined[1, 1], expected)


@pytest.mark.parametrize("kind", ["table", "signal", "image"])
def test_compact_blocks_can_have_trunks_of_their_own(kind):
    x = (C,) if kind == "table" else (C, T)
    recipe = tiny_recipe("fast", kind, shared_trunk=False)
    network = GraphNetwork(PAPER_PLANS["Is"], DataShape(kind, x, Y, (S,)), recipe)
    assert network.infer(torch.randn(5, *x)).logits["Y"].shape == (5, Y)


def test_a_coarse_decoders_error_is_that_of_its_step_function():
    shape = DataShape("signal", (C, 120), Y, (S,))
    network = GraphNetwork(PAPER_PLANS["B"], shape, tiny_recipe("fast", "signal"))
    x, z = torch.randn(3, C, 120), torch.randn(3, 4)
    steps = network.decoder(z).repeat_interleave(4, dim=2)
    expected = (steps - x).square().mean(dim=(1, 2))
    torch.testing.assert_close(network.reconstruction_error(x, {"Z": z}), expected)
