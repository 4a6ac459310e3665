"""From a generative graph and an inference order to the blocks of a network.

These are lines 7 to 15 of Algorithm 1.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from autobayes.errors import UserError
from autobayes.graphs.bayes_ball import independent
from autobayes.graphs.dag import Dag, X, in_reading_order, is_latent


@dataclass(frozen=True)
class Factor:
    """p(targets | parents). Several targets are latents that share an encoder."""

    targets: tuple[str, ...]
    parents: tuple[str, ...]

    def __str__(self) -> str:
        return f"{','.join(self.targets)}|{','.join(self.parents)}".lower()


@dataclass(frozen=True)
class Plan:
    """One model: a graph, the order in which its nodes are inferred, and its latents' kind."""

    name: str
    dag: Dag
    order: tuple[tuple[str, ...], ...]
    variational: bool = False

    def __post_init__(self) -> None:
        wanted = sorted(self.dag.nodes - {X})
        if sorted(node for step in self.order for node in step) != wanted:
            raise UserError(f"The order of {self.name} must name {', '.join(wanted)} once each.")
        if any(len(step) > 1 and not all(map(is_latent, step)) for step in self.order):
            raise UserError(f"In the order of {self.name}, only latents can share a step.")

    @classmethod
    def parse(cls, name: str, edges: str, order: str, variational: bool = False) -> "Plan":
        """Read text such as edges ``"S->Z1->X Y->Z2->X"`` and order ``"Z1+Z2 S Y"``."""
        steps = tuple(tuple(step.split("+")) for step in order.split())
        return cls(name, Dag.parse(edges), steps, variational)

    def as_text(self) -> dict[str, str | bool]:
        """Return the arguments that ``parse`` needs to rebuild this plan."""
        return {
            "name": self.name,
            "edges": str(self.dag),
            "order": " ".join("+".join(step) for step in self.order),
            "variational": self.variational,
        }

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """The chain of equation 2, pruned. A factor left without parents gets no network."""
        return tuple(factor for factor in self._pruned_chain() if factor.parents)

    @property
    def decoder_inputs(self) -> tuple[str, ...]:
        """X's parents in the generative graph."""
        return self.dag.parents(X)

    @cached_property
    def inferred(self) -> tuple[str, ...]:
        """The nodes that some block estimates."""
        return tuple(node for factor in self.factors for node in factor.targets)

    @cached_property
    def censored(self) -> tuple[tuple[str, str], ...]:
        """The (latent, nuisance) pairs that get an adversary.

        The latent has an encoder, and is independent of the nuisance, marginally or given the other
        latents.
        """
        latents = self.dag.latents
        return tuple(
            (latent, nuisance)
            for latent in latents
            if latent in self.inferred
            for nuisance in self.dag.nuisances
            if independent(self.dag, [latent], [nuisance])
            or independent(self.dag, [latent], [nuisance], set(latents) - {latent})
        )

    def _pruned_chain(self) -> Iterator[Factor]:
        # D-separation has the intersection property, so testing one parent at a time against all
        # the others finds the unique smallest set.
        known = {X}
        for step in self.order:
            needed = (
                node for node in known if not independent(self.dag, step, [node], known - {node})
            )
            yield Factor(step, in_reading_order(needed))
            known.update(step)
