"""openpi's protocol, from the client's side, and a server of ours to speak it with."""

import contextlib
import dataclasses
import json
import pathlib
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator, Mapping
from typing import IO, Any

import msgpack
import numpy as np
import websockets.sync.client
from prometheus_client.parser import text_string_to_metric_families

Message = dict[str, Any]


def pack(message: Mapping[str, object]) -> bytes:
    def describe(x: Any) -> dict[bytes, object]:
        if isinstance(x, np.generic):
            return {b"__npgeneric__": True, b"data": x.item(), b"dtype": x.dtype.str}
        return {
            b"__ndarray__": True,
            b"data": x.tobytes(),
            b"dtype": x.dtype.str,
            b"shape": x.shape,
        }

    return bytes(msgpack.packb(message, default=describe))


def unpack(data: bytes | str) -> Message:
    """A text is the protocol's error."""

    def restore(fields: dict[Any, Any]) -> Any:
        if b"__ndarray__" not in fields:
            return fields
        return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])

    if isinstance(data, str):
        raise RuntimeError(data)
    return dict(msgpack.unpackb(data, object_hook=restore))


@dataclasses.dataclass(frozen=True)
class Client:
    socket: websockets.sync.client.ClientConnection
    metadata: Message

    def infer(self, request: Mapping[str, object] | bytes) -> Message:
        self.socket.send(request if isinstance(request, bytes) else pack(request))
        return unpack(self.socket.recv(timeout=600))


@dataclasses.dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int
    log: IO[str]

    @property
    def url(self) -> str:
        return f"ws://127.0.0.1:{self.port}"

    @contextlib.contextmanager
    def connect(self, **options: Any) -> Iterator[Client]:
        with websockets.sync.client.connect(self.url, max_size=None, proxy=None, **options) as ws:
            yield Client(ws, unpack(ws.recv(timeout=60)))

    def infer(self, request: Mapping[str, object] | bytes) -> Message:
        with self.connect() as client:
            return client.infer(request)

    def get(self, target: str, **headers: str) -> str:
        request = urllib.request.Request(f"http://127.0.0.1:{self.port}{target}", headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as page:
            return str(page.read(), "utf-8")

    def metrics(self) -> dict[str, float]:
        """As Prometheus reads them, by name and the values of the labels."""
        return {
            " ".join([sample.name, *sample.labels.values()]): sample.value
            for family in text_string_to_metric_families(self.get("/metrics"))
            for sample in family.samples
        }

    def notes(self) -> str:
        return pathlib.Path(self.log.name).read_text()


@contextlib.contextmanager
def started(*command: object, **options: Any) -> Iterator[Server]:
    """The command prints a line of JSON with its port when it is ready."""
    with (
        tempfile.NamedTemporaryFile("w+") as log,
        subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, stderr=log, **options) as p,
    ):
        try:
            assert p.stdout is not None
            text = b""
            while not text.rstrip().endswith(b"}"):
                if not (line := p.stdout.readline()):
                    raise RuntimeError(pathlib.Path(log.name).read_text())
                text += line
            yield Server(p, json.loads(text)["port"], log)
        finally:
            # A process that is killed writes no counters for `make coverage`.
            p.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                p.wait(2)
            p.kill()


def serving(
    motoric: pathlib.Path, *arguments: object, **options: Any
) -> contextlib.AbstractContextManager[Server]:
    return started(motoric, "serve", *arguments, "--port", 0, "--json", **options)
