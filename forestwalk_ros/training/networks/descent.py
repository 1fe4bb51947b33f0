"""Gradient descent on one network, which goes on where it was when it is run again."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from ...core.files import atomic_output
from ...core.progress import Progress, silent
from .layers import UNet
from .losses import Tensors

BATCH = 64
_RATE = 4e-3
_OUTPUT_RATE = 1.2e-3  # of the outputs and the norms; at the other, joints jitter by centimetres
_TUNING_RATE = 6e-4
_WARM_UP, _COOL_DOWN = 0.01, 0.6  # shares of the steps over which the rate rises, and falls to 0
_SAVE_EVERY = 100  # steps

Batches = Callable[[int, np.random.Generator], dict[str, np.ndarray]]
Loss = Callable[[Tensors, Tensors], dict[str, torch.Tensor]]
Source = tuple[Batches, int, Loss]  # with the samples that it gives to each step


def descend(
    net: UNet,
    batches: Batches,
    loss: Loss,
    samples: int,
    seed: int,
    checkpoint: Path,
    progress: Progress = silent,
) -> None:
    """Train `net` on so many samples."""
    # Muon (Jordan et al. 2024) reaches AdamW's loss with about two thirds of the samples.
    inner = {f"kernels.{one.name}" for one in net.layers if not one.limit}
    named = dict(net.named_parameters())
    optimisers = [
        torch.optim.Muon(
            [p for n, p in named.items() if n in inner],
            _RATE,
            0.05,
            ns_steps=4,
            adjust_lr_fn="match_rms_adamw",
        ),
        torch.optim.AdamW(
            [p for n, p in named.items() if n not in inner],
            _OUTPUT_RATE,
            weight_decay=0,
            fused=True,
        ),
    ]
    steps, sources = -(-samples // BATCH), [(batches, BATCH, loss)]
    _optimise(net.train(), optimisers, sources, steps, seed, checkpoint, progress)


def fine_tune(
    net: UNet,
    sources: Sequence[Source],
    steps: int,
    seed: int,
    checkpoint: Path,
    progress: Progress = silent,
) -> None:
    """Small steps from trained weights, each on samples of every source.

    The batch norms keep their statistics, which one place's pictures would skew.
    """
    optimiser = torch.optim.AdamW(net.parameters(), _TUNING_RATE, weight_decay=0, fused=True)
    _optimise(net.eval(), [optimiser], sources, steps, seed, checkpoint, progress)


def _optimise(
    net: UNet,
    optimisers: Sequence[torch.optim.Optimizer],
    sources: Sequence[Source],
    steps: int,
    seed: int,
    checkpoint: Path,
    progress: Progress,
) -> None:
    parts: list = [net, *optimisers]
    first = 0
    if checkpoint.exists():
        first, states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    # Elsewhere bfloat16 is emulated, and far slower than floats.
    dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    for step in range(first, steps):
        rng = np.random.default_rng([seed, step])
        for batches, size, loss in sources:
            truth = {name: torch.from_numpy(values) for name, values in batches(size, rng).items()}
            terms = loss(net(truth["image"], dtype), truth)
            torch.stack(list(terms.values())).sum().backward()
        share = min((step + 1) / max(_WARM_UP * steps, 10), (1 - step / steps) / _COOL_DOWN, 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share
            optimiser.step()
            optimiser.zero_grad()
        if (step + 1) % _SAVE_EVERY == 0 or step + 1 == steps:
            with atomic_output(checkpoint, overwrite=True) as draft:
                torch.save((step + 1, [part.state_dict() for part in parts]), draft)
        progress(f"training {checkpoint.stem.partition('-')[0]}", step + 1, steps)
