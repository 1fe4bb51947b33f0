"""One description for both pip and colcon."""

import re
from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

NAME = "forestwalk_ros"
HERE = Path(__file__).parent
# These folders stay at the top of the checkout, and are installed inside the Python package.
# `colcon build --symlink-install` runs this file where they are not, and uses the checkout's.
DATA = {f"{NAME}.{folder}": folder for folder in ("config", "models") if (HERE / folder).is_dir()}

setup(
    name=NAME,
    version=re.findall(r'__version__ = "(.+)"', (HERE / NAME / "__init__.py").read_text("utf8"))[0],
    description="Skeletons from a depth camera, on one CPU core: a ROS 2 node and a Python library",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), *DATA],
    package_dir=DATA,
    package_data={
        NAME: ["py.typed"],
        f"{NAME}.synthetic.people": ["*.npz"],
        f"{NAME}.config": ["*.*", "*/*.*"],
        f"{NAME}.models": ["*.npz", "*.md"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*.*")),
        (f"share/{NAME}/examples", glob("examples/*.py")),
    ],
    install_requires=[
        "apsw",
        "backports.zstd; python_version < '3.14'",
        "joblib>=1.4",
        "lz4",
        "matplotlib",
        "numba>=0.55,!=0.58.0",  # that release claims to run on Humble's numpy, and does not
        "numpy>=1.21",
        "onnxruntime>=1.16",
        "pillow",
        "pyyaml",
        "rosbags>=0.11",
        "scipy",
        "tqdm>=4.60",
    ],
    extras_require={
        "dask": ["distributed"],
        "networks": ["onnx", "torch"],  # to train networks; running them needs neither
        "video": ["av"],
        "test": ["av", "bvhio", "distributed", "hypothesis", "pytest", "trc-data-reader"],
    },
    entry_points={
        "console_scripts": [
            f"forestwalk = {NAME}.cli.main:main",
            f"fusion_node = {NAME}.ros.main:fusion_node",
            f"pose_node = {NAME}.ros.main:pose_node",
            f"train_node = {NAME}.ros.main:train_node",
        ]
    },
    zip_safe=False,
)
