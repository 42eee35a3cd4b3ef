"""Many clients of one recurrent policy, each of which checks every action that it gets."""

import asyncio
import time

import jax
import numpy as np
from websockets.asyncio.client import connect

from reference.model import Tree, entry_function, random_inputs
from reference.protocol import Server, pack, unpack
from reference.recurrent_ppo import RecurrentPPO

EPISODE_STEPS = 12


class Crowd:
    """Each client plays an episode of its own, whose actions depend on all that came before."""

    def __init__(self, model: RecurrentPPO, weights: Tree, size: int) -> None:
        self._observations = random_inputs(model, "unroll", size, EPISODE_STEPS)["obs"]
        unroll = jax.jit(entry_function(model, "unroll"))
        self._actions = np.asarray(unroll(weights, {"obs": self._observations})["action"])

    def play(self, server: Server, seconds: float) -> int:
        """All play once, and again until the time is up. Gives how many answers were right."""
        end = time.monotonic() + seconds

        async def client(index: int) -> int:
            answers = 0
            async with connect(server.url, proxy=None, open_timeout=60) as socket:
                await socket.recv()
                while answers == 0 or time.monotonic() < end:
                    for step, obs in enumerate(self._observations[index]):
                        await socket.send(pack({"obs": obs, "reset": step == 0}))
                        error = unpack(await socket.recv())["action"] - self._actions[index, step]
                        if not np.abs(error).max() < 5e-5:
                            raise ValueError(f"client {index} got a wrong action at step {step}")
                        answers += 1
            return answers

        async def everyone() -> int:
            return sum(await asyncio.gather(*map(client, range(len(self._actions)))))

        return asyncio.run(everyone())
