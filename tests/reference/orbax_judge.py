"""Restores checkpoints with whichever Orbax is installed, and says what it found.

It runs as a script in each pinned environment. Standard input is a JSON list of requests, each
`[function, argument, ...]`, and standard output is the list of their results.
"""

import hashlib
import json
import pathlib
import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp

Summary = dict[str, dict[str, Any]]
EMPTY_NODES = {type(None): "None", dict: "Dict", list: "List", tuple: "Tuple"}


def is_key(value: Any) -> bool:
    return isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jax.dtypes.prng_key)


def summarise(tree: Any, dtypes: str = "{}") -> Summary:
    """A tree, in the tables that `motoric inspect --sha256 --json` prints.

    Orbax restores a NumPy scalar as a Python number. `dtypes` is JSON that gives each one's type.
    """
    stored = json.loads(dtypes)
    tables: Summary = {"leaves": {}, "strings": {}, "empty": {}, "prng_keys": {}}

    def visit(node: Any, path: tuple[str, ...]) -> None:
        name = "/".join(path)
        if isinstance(node, str):
            tables["strings"][name] = node
        elif type(node) in EMPTY_NODES:
            if not node:
                tables["empty"][name] = EMPTY_NODES[type(node)]
            for key, child in node.items() if isinstance(node, dict) else enumerate(node or ()):
                visit(child, (*path, str(key)))
        else:
            if is_key(node):
                tables["prng_keys"][name] = str(jax.random.key_impl(node))
                node = jax.random.key_data(node)
            array = np.asarray(node)
            if type(node) in (int, float) and array.astype(stored.get(name)).item() == node:
                array = array.astype(stored.get(name, array.dtype))
            digest = hashlib.sha256(array.tobytes()).hexdigest()
            tables["leaves"][name] = {
                "dtype": array.dtype.name,
                "shape": list(array.shape),
                "sha256": digest,
            }

    visit(tree, ())
    return tables


def restore(folder: str, dtypes: str = "{}") -> dict[str, Summary]:
    """A tree directory, without a target and with one that asks for each array on the devices."""
    checkpointer = ocp.PyTreeCheckpointer()
    tree = checkpointer.restore(folder)
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("all",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())

    def abstract(leaf: Any) -> Any:
        if isinstance(leaf, jax.Array):
            return jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=sharding)
        return np.zeros_like(leaf) if isinstance(leaf, np.ndarray) else type(leaf)()

    target = jax.tree.map(abstract, tree)
    arguments = ocp.args.PyTreeRestore(target, ocp.checkpoint_utils.construct_restore_args(target))
    return {
        "without a target": summarise(tree, dtypes),
        "with a target": summarise(checkpointer.restore(folder, arguments), dtypes),
    }


def restore_newest(run: str, item: str, dtypes: str = "{}") -> Summary:
    """One item of the newest step, through a manager that is told nothing else if it can be."""
    with ocp.CheckpointManager(run) as manager:
        step = manager.latest_step()
        if item == "default":
            return summarise(manager.restore(step), dtypes)
        arguments = ocp.args.Composite(**{item: ocp.args.PyTreeRestore()})
        return summarise(manager.restore(step, args=arguments)[item], dtypes)


def save_sample(folder: str) -> dict[str, Summary]:
    """Writes under `folder` by each interface. Returns what each path there must open as."""
    from orbax.checkpoint import v1

    rng = np.random.default_rng(0)
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("all",))
    columns = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(None, "all"))
    tree = {
        "sharded": jax.device_put(rng.normal(size=(700, 1000)).astype(np.float32), columns),
        "replicated": jax.device_put(
            rng.normal(size=(1000, 700)).astype(np.float32), columns.update(spec=())
        ),
        "layers": [{"kernel": jnp.ones((3, 2), jnp.bfloat16)}, None, {}],
        "counts": np.arange(5),
        "key": jax.random.key(3),
        "name": "café",
        "step": 7,
    }
    root = pathlib.Path(folder)
    ocp.PyTreeCheckpointer().save(root / "plain", tree)
    with ocp.CheckpointManager(root / "managed") as manager:
        manager.save(5, args=ocp.args.PyTreeSave(tree))
    (getattr(v1, "save", None) or v1.save_pytree)(root / "v1", tree)
    return dict.fromkeys(("plain", "managed", "v1"), summarise(tree))


def load_safetensors(file: str) -> Summary:
    import safetensors.numpy

    return summarise(safetensors.numpy.load_file(file))


def save_safetensors(file: str) -> Summary:
    import safetensors.numpy

    arrays = {"a.weight": np.eye(3, dtype=np.float16), "b/c": np.arange(4), "d": np.array(True)}
    safetensors.numpy.save_file(arrays, file, {"format": "np"})
    return summarise(arrays)


def answer(function: str, *arguments: str) -> Any:
    action: Callable[..., Any] = globals()[function]
    try:
        return action(*arguments)
    except Exception as error:  # the caller compares it with what it expected
        return {"error": repr(error)}


if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", 2)
    jax.config.update("jax_enable_x64", True)
    json.dump([answer(*request) for request in json.load(sys.stdin)], sys.stdout)
