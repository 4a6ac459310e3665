"""Adam and RMSprop over one set of variational parameters.

Each group has an optimiser of its own, since a step touches one group. These call torch's
functional forms, because its optimiser classes import the compiler, at two seconds a job.
"""

from typing import Literal

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop

_EPSILON = 1e-8


class Optimizer:
    """Moves tensors against their gradients."""

    def __init__(self, tensors: list[Tensor], kind: Literal["adam", "rmsprop"]) -> None:
        self._tensors = tensors
        self._kind = kind
        self._steps = [torch.tensor(0.0) for _ in tensors]
        self._squares = [torch.zeros_like(tensor) for tensor in tensors]
        self._means = [torch.zeros_like(tensor) for tensor in tensors] if kind == "adam" else []

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Take a step, and free the gradients."""
        gradients = [torch.zeros_like(t) if t.grad is None else t.grad for t in self._tensors]
        if self._kind == "adam":
            adam(
                self._tensors, gradients, self._means, self._squares, [], self._steps, fused=True,
                amsgrad=False, beta1=0.9, beta2=0.999, lr=rate, weight_decay=0.0, eps=_EPSILON,
                maximize=False,
            )  # fmt: skip
        else:
            rmsprop(
                self._tensors, gradients, self._squares, [], [], self._steps, foreach=False,
                lr=rate, alpha=0.9, eps=_EPSILON, weight_decay=0.0, momentum=0.0, centered=False,
            )  # fmt: skip
        for tensor in self._tensors:
            tensor.grad = None
