"""Traces Brax's own networks, as a script in Brax's environment. It prints the greatest errors."""

import json
import pathlib
import sys

ROOT = pathlib.Path(__file__).resolve().parents[2]


def main(folder: pathlib.Path) -> None:
    sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "build/python")]
    import jax
    import numpy as np

    import motoric
    from reference.networks import BRAX_NETWORKS

    errors = {}
    for name, make in BRAX_NETWORKS.items():
        function, params, _ = network = make()
        motoric.trace(function, params, **network.inputs(1)).save(folder / name)
        inputs = network.inputs(5, seed=1)
        found = motoric.open(folder / name).run(**inputs)["action"]
        errors[name] = float(np.abs(found - jax.jit(function)(params, **inputs)["action"]).max())
    print(json.dumps(errors))


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
