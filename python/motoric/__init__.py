"""Runs robot policies trained in JAX, straight from their checkpoints.

    policy = motoric.open("runs/go2")
    action = policy.run(obs=observations)["action"]

Whatever could be wrong without an error, such as an assumed activation, is a warning on the logger
"motoric".
"""

from ._core import Error
from ._core import version as __version__
from ._policy import Entry, Policy, Port, Runner, open
from ._traced import Traced, trace
from ._trees import load, save

__all__ = [
    "Entry",
    "Error",
    "Policy",
    "Port",
    "Runner",
    "Traced",
    "__version__",
    "load",
    "open",
    "save",
    "trace",
]
