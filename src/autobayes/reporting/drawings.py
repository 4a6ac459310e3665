"""A model's generative graph and its inference graph, side by side, as SVG."""

import math
from collections.abc import Iterable

from autobayes.graphs.dag import X, Y, is_latent
from autobayes.graphs.plan import Plan

_PANEL = 130
_RING = 46
_NODE = 13


def draw_plan(plan: Plan) -> bytes:
    """Draw both graphs on one ring of nodes. An adversary's arrow is dashed."""
    inferred = [(p, target) for f in plan.factors for p in f.parents for target in f.targets]
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {2 * _PANEL} {_PANEL + 14}" '
        f'width="{2 * _PANEL}" height="{_PANEL + 14}" font-family="sans-serif" font-size="11" '
        'text-anchor="middle">',
        '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" '
        'orient="auto"><path d="M0 0L8 4L0 8z"/></marker>',
        *_panel(plan, 0, "generative", sorted(plan.dag.edges), ()),
        *_panel(plan, _PANEL, "inference", inferred, plan.censored),
        "</svg>",
    ]
    return "".join(parts).encode()


def _panel(
    plan: Plan,
    left: int,
    title: str,
    edges: Iterable[tuple[str, str]],
    adversaries: Iterable[tuple[str, str]],
) -> list[str]:
    nodes = [Y, *plan.dag.nuisances, X, *plan.dag.latents]
    centre = complex(left + _PANEL / 2, _PANEL / 2)
    turn = complex(math.cos(math.tau / len(nodes)), math.sin(math.tau / len(nodes)))
    at = {node: centre - 1j * _RING * turn**place for place, node in enumerate(nodes)}
    parts = [f'<text x="{centre.real}" y="{_PANEL + 9}" fill="#555">{title}</text>']
    for pairs, bend, dashes in ((edges, 0, "none"), (adversaries, 14, "3 2")):
        for tail, head in pairs:
            step = (at[head] - at[tail]) / abs(at[head] - at[tail])
            start, end = at[tail] + _NODE * step, at[head] - _NODE * step
            middle = (start + end) / 2 + 1j * bend * step
            parts.append(
                f'<path d="M{_xy(start)}Q{_xy(middle)} {_xy(end)}" fill="none" stroke="#000" '
                f'stroke-dasharray="{dashes}" marker-end="url(#tip)"/>'
            )
    for node, point in at.items():
        parts.append(
            f'<g transform="translate({_xy(point)})"><circle r="{_NODE}" stroke="#000" '
            f'fill="{"#fff" if is_latent(node) else "#ddd"}"/><text y="4">{node}</text></g>'
        )
    return parts


def _xy(point: complex) -> str:
    return f"{point.real:.1f} {point.imag:.1f}"
