"""A program of release 1.0. It runs in the repository's root, and takes a folder to write into."""

import pathlib
import sys

import numpy as np

import motoric

folder, obs = pathlib.Path(sys.argv[1]), np.float32([[0, -1, 0, 0, 0]])
assert int(motoric.__version__.split(".")[0]) >= 1

policy = motoric.open("examples/cartpole/policy", threads=1, expect="", precision="float32")
assert isinstance(policy, motoric.Policy)
assert policy.family == "brax_ppo"
entry = policy.entries["act"]
assert isinstance(entry, motoric.Entry)
assert entry.summary
assert "action" in entry.outputs
port = entry.inputs["obs"]
assert isinstance(port, motoric.Port)
assert (port.shape, port.dtype, port.role) == (("batch", 5), "float32", "data")
action = policy.run(obs=obs)["action"]
assert policy.run("act", obs=obs)["action"] == action
print(f"{action.item():.4f}")

runner = policy.runner("act", sample=False, seed=0)
assert isinstance(runner, motoric.Runner)
assert runner.step(obs=obs)["action"] == action
runner.reset()
runner.reset(row=0)

try:
    motoric.open(folder / "nowhere")
    sys.exit("nothing was raised")
except motoric.Error:
    pass

params = {"w": np.ones((5, 1), np.float32)}
traced = motoric.trace(lambda params, obs: {"action": obs @ params["w"]}, params, obs=obs)
assert isinstance(traced, motoric.Traced)
traced.save(folder / "traced", overwrite=False)
assert motoric.open(folder / "traced").run(obs=obs)["action"] == -1

motoric.save(folder / "run/1", {"w": 2 * params["w"]}, overwrite=False)
assert (motoric.load(folder / "run")["w"] == 2).all()
traced.save_graph(folder / "run")
assert motoric.open(folder / "run").run(obs=obs)["action"] == -2
