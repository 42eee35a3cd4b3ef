"""π0.5's `sample` in JAX. Each line of input names an .npz, and is answered with the time taken.

The weights are float32 and cut into layers, so that XLA neither converts nor copies any in a call.
"""

import json
import sys
import time
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax.traverse_util import flatten_dict, unflatten_dict

from reference.model import Arrays, Tree
from reference.pi05 import Pi05, denoise, read_observation


def cut(leaf: Any, axes: int) -> Any:
    return [cut(part, axes - 1) for part in leaf] if axes else jax.device_put(np.float32(leaf))


def load(folder: str) -> Tree:
    stored, weights = flatten_dict(ocp.PyTreeCheckpointer().restore(folder)["params"]), {}
    for path in list(stored):
        axes = sum(key in ("layers", "encoderblock", "gating_einsum") for key in path)
        axes += path[-2].startswith("kv_einsum")
        leaf = stored.pop(path)
        weights[path] = jax.device_put(leaf) if "embedder" in path else cut(leaf, axes)
    return dict(unflatten_dict(weights))


def sample(w: Tree, state: jax.Array, noise: jax.Array, observation: Tree) -> jax.Array:
    return denoise(w, read_observation(w, **observation), state, None, noise, Pi05.num_steps)


def main() -> None:
    weights, compiled = load(sys.argv[1]), {}
    for line in sys.stdin:
        inputs: Arrays = dict(np.load(line.strip()))
        arguments = weights, inputs.pop("state"), inputs.pop("noise"), inputs
        if line not in compiled:
            compiled[line] = jax.jit(sample).lower(*arguments).compile()
        start = time.perf_counter()
        actions = np.asarray(compiled[line](*arguments))[0]
        answer = {"seconds": time.perf_counter() - start, "actions": actions.tolist()}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
