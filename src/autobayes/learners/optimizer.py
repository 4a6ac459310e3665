"""AdamW and RMSprop on torch's functional forms.

The classes in ``torch.optim`` do the same, but building one imports torch's compiler, which costs
each job two seconds.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.rmsprop import rmsprop

_EPSILON = 1e-8


class Optimizer:
    """Moves one group of parameters against their gradients."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        kind: Literal["adam", "rmsprop"] = "adam",
        weight_decay: float = 0.0,
    ) -> None:
        self.parameters, self.kind, self.weight_decay = list(parameters), kind, weight_decay
        self.means = [torch.zeros_like(p) for p in self.parameters if kind == "adam"]
        self.squares = [torch.zeros_like(p) for p in self.parameters]
        self.steps = [p.new_zeros(()) for p in self.parameters]

    def state(self) -> dict[str, Tensor]:
        """Return the moments and counters themselves, not copies."""
        groups = {"mean": self.means, "square": self.squares, "step": self.steps}
        return {f"{name}.{n}": t for name, group in groups.items() for n, t in enumerate(group)}

    def descend(self, loss: Tensor, rate: float) -> None:
        """Step down ``loss``. No gradient is stored, so equation 5's players cannot mix theirs."""
        self._update(torch.autograd.grad(loss, self.parameters, materialize_grads=True), rate)

    def step(self, rate: float) -> None:
        """Step against the gradients that ``backward`` left, and free them."""
        self._update(
            [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters], rate
        )
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def _update(self, gradients: Sequence[Tensor], rate: float) -> None:
        # The fused kernel reads each gradient in its parameter's memory order.
        gradients = [gradient.contiguous() for gradient in gradients]
        if self.kind == "adam":
            adamw(
                self.parameters, gradients, self.means, self.squares, [], self.steps, fused=True,
                amsgrad=False, beta1=0.9, beta2=0.999, lr=rate, weight_decay=self.weight_decay,
                eps=_EPSILON, maximize=False,
            )  # fmt: skip
        else:
            rmsprop(
                self.parameters, gradients, self.squares, [], [], self.steps, foreach=False,
                lr=rate, alpha=0.9, eps=_EPSILON, weight_decay=self.weight_decay, momentum=0.0,
                centered=False,
            )  # fmt: skip
