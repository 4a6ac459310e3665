"""From a generative graph and an inference order to the blocks of a network.

These are lines 7 to 15 of Algorithm 1.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from autobayes.errors import UserError
from autobayes.graphs.bayes_ball import independent
from autobayes.graphs.dag import Dag, X, Y, in_reading_order, is_latent, is_nuisance, numbered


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
        # A nuisance may have no edge, and then only the order names it.
        nuisances = [node for step in steps for node in step if is_nuisance(node)]
        return cls(name, Dag.parse(" ".join([edges, *nuisances])), steps, variational)

    def as_text(self) -> dict[str, Any]:
        """Return the arguments that ``parse`` needs to rebuild this plan."""
        return {
            "name": self.name,
            "edges": str(self.dag),
            "order": " ".join("+".join(step) for step in self.order),
            "variational": self.variational,
        }

    def check_trainable(self) -> None:
        """Refuse a graph that Algorithm 1 would drop, or whose nuisances are misnumbered."""
        dag = self.dag
        if dag.children(X):
            raise UserError(f"In {self.name}, X has a child. The data is made last: turn the edge.")
        if independent(dag, [X], [Y]):
            raise UserError(f"In {self.name}, X is independent of Y. Add a path from Y to X.")
        if dead := set(dag.latents) - dag.ancestors(X):
            raise UserError(f"In {self.name}, {min(dead)} has no path to X. Add one, or drop it.")
        if list(dag.nuisances) not in (["S1"], numbered("S", len(dag.nuisances))):
            raise UserError(
                f"{self.name} has the nuisances {', '.join(dag.nuisances)}. Use S alone, or S1, S2 "
                "and so on, with no number left out. One with no edge need only be in the order."
            )

    def with_nuisances(self, count: int) -> "Plan":
        """Give each of ``count`` nuisances the place of S. A plan that numbers its own stays."""
        if count == 1 or self.dag.nuisances != ("S",):
            return self
        names = numbered("S", count)
        edges = " ".join(str(self.dag).replace("S", name) for name in names)
        order = self.as_text()["order"].replace("S", " ".join(names))
        return self.parse(self.name, edges, order, self.variational)

    @cached_property
    def steps(self) -> tuple[Factor, ...]:
        """The chain of equation 2, pruned, without the parentless factors that no other reads."""
        chain, known = [], {X}
        for step in self.order:
            # D-separation has the intersection property, so testing one parent at a time against
            # all the others finds the unique smallest set.
            needed = (n for n in known if not independent(self.dag, step, [n], known - {n}))
            chain.append(Factor(step, in_reading_order(needed)))
            known.update(step)
        read = {node for factor in chain for node in factor.parents}
        return tuple(f for f in chain if f.parents or read.intersection(f.targets))

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """The steps that get a network. One without parents has nothing to learn from."""
        return tuple(factor for factor in self.steps if factor.parents)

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
        dag = self.dag
        return tuple(
            (z, s)
            for z, s in product(dag.latents, dag.nuisances)
            if z in self.inferred
            and (independent(dag, [z], [s]) or independent(dag, [z], [s], set(dag.latents) - {z}))
        )
