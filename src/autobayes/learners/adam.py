"""AdamW on torch's fused kernel."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class Adam:
    """Descends one group of parameters.

    ``torch.optim.AdamW`` does the same, but building one imports torch's compiler, which costs each
    job two seconds. Gradients are never stored, so the two players of equation 5 cannot mix theirs.
    """

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float = 0.0) -> None:
        self.parameters = list(parameters)
        self.weight_decay = weight_decay
        self.means = [torch.zeros_like(p) for p in self.parameters]
        self.squares = [torch.zeros_like(p) for p in self.parameters]
        self.steps = [p.new_zeros(()) for p in self.parameters]

    def state(self) -> dict[str, Tensor]:
        """Return the moments and counters themselves, not copies."""
        groups = {"mean": self.means, "square": self.squares, "step": self.steps}
        return {f"{name}.{n}": t for name, own in groups.items() for n, t in enumerate(own)}

    def step(self, loss: Tensor, rate: float) -> None:
        """Take one step down ``loss``."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():
            adamw(
                self.parameters,
                # The fused kernel reads each gradient in its parameter's memory order.
                [gradient.contiguous() for gradient in gradients],
                self.means,
                self.squares,
                [],
                self.steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
