"""The Go2 policy behind openpi's protocol, in Python: websockets, uvloop and jitted JAX."""

import asyncio
import json
import time

import jax
import numpy as np
import uvloop
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from reference.model import entry_function
from reference.protocol import pack, unpack
from rows import ROWS

GO2 = ROWS[0]


async def main() -> None:
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    function, weights = entry_function(GO2.model, GO2.entry), GO2.weights()
    act = jax.jit(lambda state: function(weights, {"state": state[None]})["action"][0])

    async def answer(socket: ServerConnection) -> None:
        try:
            await socket.send(pack({}))
            while True:
                state = unpack(await socket.recv())["state"]
                start = time.monotonic()
                action = np.asarray(act(state))
                timing = {"infer_ms": 1000 * (time.monotonic() - start)}
                await socket.send(pack({"action": action, "server_timing": timing}))
        except ConnectionClosed:
            return

    async with serve(answer, "127.0.0.1", 0, compression=None, ping_interval=None) as server:
        print(json.dumps({"port": next(iter(server.sockets)).getsockname()[1]}), flush=True)
        await asyncio.Future()


if __name__ == "__main__":
    uvloop.run(main())
