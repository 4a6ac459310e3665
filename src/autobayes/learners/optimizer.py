"""AdamW and RMSprop on torch's functional forms.

The classes in ``torch.optim`` do the same, but building one imports torch's compiler, which costs
each job two seconds.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.rmsprop import rmsprop

_MOMENTUM = 0.9


class Optimizer:
    """Moves one group of parameters against their gradients. ``state`` is all that it changes."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        kind: Literal["adam", "rmsprop"] = "adam",
        weight_decay: float = 0.0,
    ) -> None:
        self.parameters, self.kind = [p.requires_grad_() for p in parameters], kind
        self.settings: dict[str, Any] = {"weight_decay": weight_decay, "eps": 1e-8}
        self.means = [torch.zeros_like(p) for p in self.parameters if kind == "adam"]
        self.squares = [torch.zeros_like(p) for p in self.parameters]
        self.steps = [p.new_zeros(()) for p in self.parameters]
        self.state = self.parameters + self.means + self.squares + self.steps

    def descend(self, loss: Tensor, rate: float) -> None:
        """Step down ``loss``. No gradient is stored, so equation 5's players cannot mix theirs."""
        self.step(torch.autograd.grad(loss, self.parameters, materialize_grads=True), rate)

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], rate: float) -> None:
        """Step against a gradient for each parameter."""
        # The fused kernel reads each gradient in its parameter's memory order.
        gradients = [gradient.contiguous() for gradient in gradients]
        if self.kind == "adam":
            adamw(
                self.parameters, gradients, self.means, self.squares, [], self.steps, fused=True,
                amsgrad=False, beta1=_MOMENTUM, beta2=0.999, lr=rate, maximize=False,
                **self.settings,
            )  # fmt: skip
        else:
            rmsprop(
                self.parameters, gradients, self.squares, [], [], self.steps, foreach=False,
                lr=rate, alpha=_MOMENTUM, momentum=0, centered=False, **self.settings,
            )  # fmt: skip
