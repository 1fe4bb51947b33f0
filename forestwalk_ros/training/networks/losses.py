"""What each network is asked to get right. A loss is a sum of named terms."""

from collections.abc import Mapping

import torch
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from ...detection.crop import DEPTH_UNIT, HEAT_CELL, SIDE

Tensors = Mapping[str, torch.Tensor]
_CELLS = SIDE // HEAT_CELL


def scene_loss(maps: Tensors, truth: Tensors) -> dict[str, torch.Tensor]:
    """Per image: which cells are on a person, and where that person's centre is."""
    logits, weight, person = maps["person"][:, 0].float(), truth["weight"], truth["person"]
    misses = functional.smooth_l1_loss(
        maps["to_centre"].float(), truth["to_centre"], reduction="none", beta=0.05
    )
    return {
        "person": 8 * cross_entropy(logits, person, weight),
        "to_centre": 16 * (misses.sum(dim=1) * weight * person).mean(),
    }


def body_loss(maps: Tensors, truth: Tensors) -> dict[str, torch.Tensor]:
    """The verdict; and for a person, their pixels, their joints, and which of those are seen.

    A joint is a heat map with an offset in each cell (Papandreou et al. 2017).
    """
    person, verdict = truth["person"], maps["verdict"].float().flatten(1)
    mask = maps["mask"].permute(0, 2, 3, 1).float()
    wanted, weight = (
        truth[key].unflatten(2, (_CELLS, -1)).unflatten(1, (_CELLS, -1)).transpose(2, 3).flatten(3)
        for key in ("mask", "weight")
    )
    per_person = cross_entropy(mask, wanted, weight, reduction="none").sum(dim=(1, 2, 3))

    # Each joint is shared between the four cells around it.
    places = (truth["joints"][..., :2] / HEAT_CELL - 0.5)[:, :, None]
    cells = places.floor().clamp(0, _CELLS - 2) + torch.tensor([[0, 0], [1, 0], [0, 1], [1, 1]])
    shares = (1 - (places - cells).abs()).clamp(min=0).prod(dim=-1) * person[:, None, None]
    flat = (cells[..., 1] * _CELLS + cells[..., 0]).long()
    heat = maps["heat"].float().flatten(2)
    total = heat.logsumexp(dim=2)  # held near 0, so that the logits fit into eight bits
    depth = ((truth["joints"][..., 2:] - SIDE / 2) / DEPTH_UNIT)[:, :, None].expand(-1, -1, 4, -1)
    offsets = maps["offsets"].permute(0, 2, 3, 1).reshape(len(heat), -1, 3)
    rows = (flat * heat.shape[1] + torch.arange(heat.shape[1])[:, None]).flatten(1)
    offsets = offsets.gather(1, rows[..., None].expand(-1, -1, 3)).float().view(*flat.shape, 3)
    misses = (offsets - torch.cat([places - cells, depth], dim=-1)).abs() @ torch.tensor(
        [1, 1, DEPTH_UNIT / HEAT_CELL]
    )
    return {
        "verdict": 1.5 * cross_entropy(verdict[:, 0], person),  # more drowns the rest in noise
        "seen": cross_entropy(verdict[:, 1:], truth["seen"], person[:, None]),
        "mask": 4 * (per_person / (wanted.sum(dim=(1, 2, 3)) + 150)).mean(),
        "heat": 2 * ((total[..., None] - heat.gather(2, flat)) * shares).sum(dim=2).mean()
        + 0.006 * total.square().mean(),
        "offsets": 1.6 * (misses * shares).sum(dim=2).mean(),
    }
