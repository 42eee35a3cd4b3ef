"""Stands in for what the manual's reader downloads, builds, or trains at length."""

import re
import shutil

from judge import saved
from small_world_models import BLIND
from test_trunk import TORCH

import motoric
from reference.world_model.sensors import HeightMap
from reference.world_model.torch_trunk import write_safetensors


def go2(reader):
    """The quadruped under the Go2's names, an untrained policy, and a tiny world model."""
    scene = (reader.folder / "examples/quadruped/scene.xml").read_text()
    for ours, theirs in {"roll": "hip", "pitch": "thigh", "knee": "calf"}.items():
        scene = re.sub(rf'([FR][LR])_{ours}"', rf'\1_{theirs}_joint"', scene)
    scene = scene.replace('"standing"', '"home"').replace('"trunk"', '"base"')
    scene = scene.replace("<freejoint/>", '<freejoint/><site name="imu"/>')
    (reader.folder / "SCENE.xml").write_text(scene)

    policy = "go2/model_pairs/FlatTerrain/policy"
    reader.type(f"motoric train examples/go2/finetune.yaml --scene SCENE.xml --out {policy}")
    model = BLIND.clone(
        sensor=HeightMap(21, 15, features=(2,), strides=(2,)),
        proprio_size=35,
        action_size=12,
        command_size=3,
    )
    saved(model, reader.folder / "simdist/checkpoints/models/go2_2026-02-12")


def shoving_student(reader):
    """Adaptation measures the sled's slide, and an untrained teacher never moves it."""
    folder = reader.folder / "runs/student/1/default"
    tree = motoric.load(folder)
    tree["teacher"]["params"]["Dense_2"]["bias"][:] = 0, 0.6, 0, -1, 0, 0, 0
    motoric.save(folder, tree, overwrite=True)


def imagenet_trunk(reader):
    (reader.folder / "runs/resnet18").mkdir()
    write_safetensors(reader.folder / "runs/resnet18/model.safetensors", TORCH)


def recordings(reader):
    folder = reader.folder / ".musclemimic/caches/AMASS/MyoFullBody/gmr/KIT"
    shutil.copytree(reader.folder / "examples/myofullbody/clips", folder)


def robot_programs(reader):
    """`make test` builds them."""
    (reader.folder / "build/robot").symlink_to(reader.motoric.parent / "examples/robot")


def brax_run(reader):
    (reader.folder / "build/cartpole").symlink_to(reader.folder / "examples/cartpole/policy")
