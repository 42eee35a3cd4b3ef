"""`motoric serve` with an entry's own inputs. tests/serve has the transport's tests."""

import os
import signal
import socket
import urllib.error

import numpy as np
import pytest
from judge import assert_agrees, assert_says, saved
from small_world_models import BLIND
from websockets.exceptions import ConnectionClosed, InvalidStatus

from crowd import EPISODE_STEPS, Crowd
from reference.distill import Distill, Sizes
from reference.foresight import Foresight
from reference.model import random_inputs, set_flags
from reference.protocol import pack, serving
from reference.recurrent_ppo import RecurrentPPO

RECURRENT = RecurrentPPO(
    observation_size=7,
    action_size=3,
    embedding_size=9,
    hidden_size=11,
    actor_widths=(8,),
    critic_widths=(),
)
STUDENT = Distill(
    sizes=Sizes(3, 2, 2, 5, (8, 8, 1), 2, 32, 1, 2, 6, 5, 4, 2, (3, 4), (5, 6), (2, 2))
)
MODULE = Foresight(hidden_rows=6, hidden_width=10, width=24, action_width=20, summary_width=5)
OBS = np.linspace(-1, 1, 7)


@pytest.fixture(scope="module")
def server(motoric, small):
    with serving(motoric.path, small.path) as running:
        yield running


@pytest.mark.parametrize(
    ("model", "entry"),
    [(RECURRENT, "unroll"), (STUDENT, "act"), (BLIND, "predict"), (MODULE, "predict")],
    ids=lambda each: getattr(each, "family", each),
)
def test_an_entry_takes_and_gives_its_arrays_by_name(motoric, tmp_path, model, entry):
    policy, inputs = saved(model, tmp_path), random_inputs(model, entry, time=3)
    flags = "--entry", entry, *set_flags(model.unsaved_settings())
    with serving(motoric.path, policy.path, *flags) as server, server.connect() as client:
        reply = client.infer({name: array[0] for name, array in inputs.items()})
    assert (client.metadata["family"], client.metadata["entry"]) == (model.family, entry)
    assert client.metadata["inputs"].keys() == inputs.keys()
    outputs = {name: reply[name][None] for name in client.metadata["outputs"]}
    assert_agrees(outputs, model, entry, policy.weights, inputs)


def test_the_planner_draws_its_own_noise_and_each_connection_has_its_own(motoric, tmp_path):
    policy = saved(BLIND, tmp_path)
    request = {"obs": np.ones(BLIND.proprio_size + BLIND.command_size)}

    def plans():
        with serving(motoric.path, policy.path, *set_flags(BLIND.unsaved_settings())) as server:
            with pytest.raises(RuntimeError, match="all of the state, or none"):
                server.infer(request | {"started": 1})
            return [server.infer(request)["action"] for _ in range(2)]

    first, second = plans()
    assert (first != second).any()
    np.testing.assert_array_equal(plans(), [first, second])


def test_two_hundred_clients_keep_their_own_states(motoric, tmp_path):
    policy = saved(RECURRENT, tmp_path)
    crowd = Crowd(RECURRENT, policy.weights, 200)
    with serving(motoric.path, policy.path) as server:
        answers = crowd.play(server, seconds=0)
        metrics = server.metrics()
    assert answers == 200 * EPISODE_STEPS == metrics["motoric_requests_total ok"]
    assert metrics["motoric_request_seconds_bucket +Inf"] == answers


def test_a_reply_has_openpis_timings_and_names_what_was_ignored(server):
    with server.connect() as client:
        first, second = client.infer({"obs": OBS}), client.infer({"obs": [*OBS], "nosie": 0})
    assert first.keys() == {"action", "policy_timing", "server_timing"}
    assert first["server_timing"].keys() == {"infer_ms"}
    assert second["server_timing"].keys() == {"infer_ms", "prev_total_ms"}
    assert second["ignored_keys"] == ["nosie"]
    np.testing.assert_array_equal(first["action"], second["action"])


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"state": OBS}, "'obs' is missing; there are state"),
        ({"obs": OBS[None]}, r"\[1, 7\].*no batch axis"),
        ({"obs": OBS * 1e300}, "NaN or infinity"),
        ({"obs": OBS.astype(complex)}, "must be real"),
        ({"obs": "\x1b[2J"}, "must be numbers"),
        ({"\x1b[2J": 0}, r"there are \\x1b"),
        ({"obs": {b"__ndarray__": 1, b"dtype": "<f4", b"data": b"", b"shape": [2**62] * 2}}, "obs"),
    ],
)
def test_a_bad_request_ends_its_own_connection_alone(server, message, cause):
    with server.connect() as other, server.connect() as client:
        with pytest.raises(RuntimeError, match=cause):
            client.infer(message)
        with pytest.raises(ConnectionClosed, match="1011"):
            client.socket.recv(timeout=60)
        assert other.infer({"obs": OBS})["action"].shape == (3,)


@pytest.mark.parametrize("source", ["file", "environment"])
def test_a_key_guards_the_policy_and_the_metrics(motoric, small, tmp_path, source):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    flags = ["--api-key-file", tmp_path / "key"] if source == "file" else []
    environment = os.environ | {"MOTORIC_API_KEY": "unused" if flags else "sesame"}
    with serving(motoric.path, small.path, *flags, env=environment) as server:
        for headers in {}, {"Authorization": "Api-Key unused"}:
            with pytest.raises(InvalidStatus, match="401"):
                server.connect(additional_headers=headers).__enter__()
        with pytest.raises(urllib.error.HTTPError, match="401"):
            server.get("/metrics")
        assert server.get("/healthz") == "OK\n"
        assert '{reason="api_key"} 3' in server.get("/metrics", Authorization="Bearer sesame")
        with server.connect(additional_headers={"Authorization": "Api-Key sesame"}) as client:
            assert "action" in client.infer({"obs": OBS})


def test_an_empty_key_is_refused(motoric, small):
    message = motoric.error("serve", small.path, env=os.environ | {"MOTORIC_API_KEY": ""})
    assert_says(message, "MOTORIC_API_KEY", "must hold a key")
    assert_says(motoric.error("serve", small.path, "--api-key-file", ""), "must name one file")


def test_another_sites_page_may_connect_only_if_it_is_allowed(motoric, small):
    with serving(motoric.path, small.path, "--allow-origin", "https://lab.example") as server:
        with pytest.raises(InvalidStatus, match="403"):
            server.connect(origin="https://other.example").__enter__()
        with server.connect(origin="https://lab.example") as client:
            assert client.metadata["family"] == "mlp_ppo"


def test_it_warns_when_it_would_be_exposed_without_a_key(motoric, server, tmp_path):
    """There is no policy at that path, so it ends before it listens."""
    assert "warning" not in server.notes()
    assert_says(motoric.error("serve", tmp_path, "--host", "0.0.0.0", "--port", 0), "no API key")


def test_a_port_that_is_taken_is_named(motoric, small):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_says(motoric.error("serve", small.path, "--port", port), f"port {port}", "--port")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_the_connections_and_ends_it_well(motoric, small, number):
    with serving(motoric.path, small.path) as server, server.connect() as client:
        client.infer(pack({"obs": OBS}))
        server.process.send_signal(number)
        with pytest.raises(ConnectionClosed, match="1001"):
            client.socket.recv(timeout=60)
        assert server.process.wait(timeout=60) == 0
