"""Takes steps with openpi's own client and its broker. Run it in the environment `openpi`.

python openpi_judge.py PORT STEPS HORIZON OBSERVATION.npz ACTIONS.npy [--key K] [--ping SECONDS]
"""

import argparse
import functools
import json

import numpy as np
import websockets.sync.client
from openpi_client.action_chunk_broker import ActionChunkBroker
from openpi_client.websocket_client_policy import WebsocketClientPolicy


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in "port", "steps", "horizon":
        parser.add_argument(name, type=int)
    for name in "observation", "actions", "--key":
        parser.add_argument(name)
    parser.add_argument("--ping", type=float, help="the interval and the time-out, in place of 20")
    args = parser.parse_args()
    connect = functools.partial(websockets.sync.client.connect, proxy=None)
    if args.ping:
        connect = functools.partial(connect, ping_interval=args.ping, ping_timeout=args.ping)
    vars(websockets.sync.client)["connect"] = connect

    policy = WebsocketClientPolicy("127.0.0.1", args.port, args.key)
    broker = ActionChunkBroker(policy, args.horizon)
    observation = dict(np.load(args.observation))
    results = [broker.infer(observation) for _ in range(args.steps)]
    np.save(args.actions, [result["actions"] for result in results])
    print(json.dumps(policy.get_server_metadata() | results[-1]["server_timing"]))


if __name__ == "__main__":
    main()
