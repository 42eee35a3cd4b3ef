"""`inspect` on a lone metadata file, as people paste one into a bug report."""

import json

import pytest

FILES = ["_METADATA", "array_metadatas/process_0"]
PASTES = {
    "as saved": lambda text: text.encode(),
    "title": lambda text: f"runs/{{seed}}/_METADATA:\n\n{text}\n".encode(),
    "fence": lambda text: f"```json\n{text}\n```\n".encode(),
    "notepad": lambda text: f"\ufefftitle\n{pretty(text)}".replace("\n", "\r\n").encode(),
    "powershell": lambda text: text.encode("utf-16"),
}


def pretty(text):
    return json.dumps(json.loads(text), indent=2, sort_keys=True)


@pytest.fixture(params=FILES)
def text(request, small):
    return (small.path / "train_state" / request.param).read_text()


@pytest.mark.parametrize("paste", PASTES)
def test_a_pasted_file_shows_the_family_and_the_tree(motoric, small, text, paste, tmp_path):
    file = tmp_path / "paste.txt"
    file.write_bytes(PASTES[paste](text))
    report, whole = motoric.json("inspect", file), motoric.json("inspect", small.path)
    assert report["family"] == "mlp_ppo"
    weights = [name for name in whole["leaves"] if name.startswith("params/")]
    assert weights
    for name in weights:
        shape = whole["leaves"][name]["shape"]
        assert report["leaves"][name] == {"dtype": None, "shape": None, "write_shape": shape}
    done = motoric("inspect", file)
    assert all(word in done.stdout for word in ["mlp_ppo", "Dense_2", "array [7, 40]"])
    assert "one device's piece" in done.stderr


def test_a_paste_that_was_cut_short_is_refused_with_its_line(motoric, text, tmp_path):
    (tmp_path / "paste").write_text(f"title\n\n{text[: len(text) // 2]}")
    message = motoric.error("inspect", tmp_path / "paste")
    assert "line 3" in message
    assert "cut short" in message


def test_what_needs_the_arrays_is_refused(motoric, text, tmp_path):
    (tmp_path / "paste").write_text(text)
    assert "checkpoint's folder" in motoric.error("inspect", tmp_path / "paste", "--sha256")
    assert "not a checkpoint" in motoric.error("verify", tmp_path / "paste")
