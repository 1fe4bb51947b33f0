"""Export the body meshes that `forestwalk synth` renders, so that its users need no torch.

    pip install torch==2.13.0 anny==0.6.2
    python tools/export_bodies.py forestwalk_ros/synthetic/people/bodies.npz

The meshes come from Anny (NAVER, Apache-2.0), whose shapes are MakeHuman's (CC0). Its smpl and
smplx topologies are for non-commercial use only, and must not be used here.
"""

import sys

import anny
import numpy as np
import torch
from anny.shape_distribution import SimpleShapeDistribution

# (how many, youngest, oldest)
AGE_GROUPS = ((272, 18.0, 75.0), (28, 8.0, 18.0), (60, 3.5, 9.0))


def y_up(points):
    """Anny stands along z and faces -y; ours stand along y and face +z, as in BVH."""
    return np.stack([points[..., 0], points[..., 2], -points[..., 1]], axis=-1)


def main(output):
    torch.manual_seed(0)
    model = anny.Anny(rig="cmu_mb", topology="notoes_collapse10pc")
    groups = []
    for count, youngest, oldest in AGE_GROUPS:
        ages = torch.distributions.Uniform(*torch.tensor([youngest, oldest], dtype=model.dtype))
        _, shapes = SimpleShapeDistribution(model, morphological_age_distribution=ages).sample(
            count
        )
        groups.append(model(phenotype_kwargs=shapes))

    def millimetres(key):
        points = np.concatenate([group[key].detach().numpy() for group in groups])
        return np.round(1000 * y_up(points)).astype(np.int16)

    weights = np.zeros((len(model.vertex_bone_weights), len(model.bone_labels)), np.float32)
    rows = np.arange(len(weights))[:, None]
    np.add.at(weights, (rows, model.vertex_bone_indices.numpy()), model.vertex_bone_weights.numpy())
    with open(output, "xb") as file:
        np.savez_compressed(
            file,
            vertices=millimetres("rest_vertices"),
            heads=millimetres("rest_bone_heads"),
            tails=millimetres("rest_bone_tails"),
            faces=model.faces.numpy().astype(np.int16),
            weights=weights,
            parents=np.array(model.bone_parents, np.int16),
            names=np.array(model.bone_labels),
            credit="Shapes: MakeHuman community (CC0), through NAVER's Anny 0.6.2",
        )


if __name__ == "__main__":
    main(sys.argv[1])
