"""JAX's shortest way from a checkpoint to one action: it restores only the leaves it needs.

usage: jax_first_action.py JOB.pickle OUT.npz
"""

import pickle
import sys
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
from flax.traverse_util import flatten_dict, unflatten_dict

from reference.model import entry_function, saved_tree


def main() -> None:
    model, entry, item, shapes, inputs = pickle.loads(Path(sys.argv[1]).read_bytes())
    saved = saved_tree(model, unflatten_dict(shapes))
    as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), saved)
    wanted = ocp.args.PyTreeRestore(saved, restore_args=as_numpy, partial_restore=True)
    leaves = flatten_dict(ocp.PyTreeCheckpointer().restore(item, wanted))
    weights = unflatten_dict({path: leaves[model.saved_path(path)] for path in shapes})
    np.savez(sys.argv[2], **jax.jit(entry_function(model, entry))(weights, inputs))


if __name__ == "__main__":
    main()
