"""JAX's shortest way from a checkpoint to one action: it restores only the leaves it needs.

usage: jax_first_action.py JOB.pickle OUT.npz
"""

import pickle
import sys
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp

from reference.model import entry_function


def main() -> None:
    model, entry, item, shapes, inputs = pickle.loads(Path(sys.argv[1]).read_bytes())
    as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), shapes)
    wanted = ocp.args.PyTreeRestore(shapes, restore_args=as_numpy, partial_restore=True)
    weights = ocp.PyTreeCheckpointer().restore(item, wanted)
    np.savez(sys.argv[2], **jax.jit(entry_function(model, entry))(weights, inputs))


if __name__ == "__main__":
    main()
