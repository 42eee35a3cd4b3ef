#!/usr/bin/env python3
"""Write the fuzzers' sound seeds, from the reader's fixtures, TensorStore and `motoric convert`.

Most are uncompressed, since a mutation of compressed bytes seldom gets past the decoder. Run it
with PYTHONPATH=tests.
"""

import io
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorstore as ts

from reference.protocol import pack

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "fixtures"
CHECKPOINTS = FIXTURES / "checkpoints"

Files = dict[str, bytes]
Seeds = Iterator[tuple[str, bytes]]


def bundle(files: Files) -> bytes:
    return b"".join(b"\n@@@ %s\n%s" % (name.encode(), data) for name, data in files.items())


def files_of(folder: Path, prefix: str = "") -> Files:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {prefix + str(path.relative_to(folder)): path.read_bytes() for path in paths}


def converted(name: str) -> Files:
    """A small tree of many kinds of leaf, with its digests, in the format that `name` asks for."""
    motoric = os.environ.get("MOTORIC", str(HERE.parents[1] / "build/motoric"))
    with tempfile.TemporaryDirectory() as folder:
        source = CHECKPOINTS / "flax_nodes.msgpack"
        subprocess.run(
            [motoric, "convert", source, f"{folder}/{name}", "--drop", "complex"], check=True
        )
        return files_of(Path(folder))


def database(values: Files, **config: Any) -> Files:
    with tempfile.TemporaryDirectory() as folder:
        spec = {"driver": "ocdbt", "base": f"file://{folder}/"}
        store = ts.KvStore.open(spec | {"config": {"compression": None} | config}).result()
        with ts.Transaction(atomic=True) as transaction:
            for key, value in values.items():
                store.with_transaction(transaction)[key] = value
        return files_of(Path(folder))


def zarr(driver: str, metadata: dict[str, Any], rows: int = 3) -> Files:
    """An array of [3, 4], of which only the first rows are written."""
    spec = {"driver": driver, "kvstore": "memory://", "metadata": {"shape": [3, 4]} | metadata}
    array = ts.open(spec, create=True).result()
    array[:rows] = np.arange(1, 13).reshape(3, 4)[:rows].astype(array.dtype.numpy_dtype)
    return {key.decode(): array.kvstore[key] for key in array.kvstore.list().result()}


def zarr2(dtype: str = "<f4", rows: int = 3, **metadata: Any) -> Files:
    return zarr("zarr", {"dtype": dtype, "chunks": [2, 3], "compressor": None} | metadata, rows)


def zarr3(dtype: str, fill: Any, codecs: list[Any], rows: int = 3) -> Files:
    grid = {"name": "regular", "configuration": {"chunk_shape": [4, 4]}}
    metadata = {"data_type": dtype, "fill_value": fill, "chunk_grid": grid, "codecs": codecs}
    return zarr("zarr3", metadata, rows)


def codec(name: str, **configuration: Any) -> dict[str, Any]:
    return {"name": name, "configuration": configuration}


def shard(shape: list[int], inner: Any, location: str = "end") -> dict[str, Any]:
    index = {"index_codecs": [codec("bytes", endian="little")], "index_location": location}
    return codec("sharding_indexed", chunk_shape=shape, codecs=[inner], **index)


def ocdbt_seeds() -> Seeds:
    values = {f"{name}/{i}": name.encode() * (5 * i + 1) for name in "ab" for i in range(4)}
    flat = database(values, max_inline_value_bytes=8)
    deep = database(values, max_inline_value_bytes=0, max_decoded_node_bytes=64)
    yield "flat", bundle(flat)
    yield "deep", bundle(deep)
    yield "numbered", bundle(database(values, manifest_kind="numbered", compression={"id": "zstd"}))
    header, checksum = 14, 4
    yield "manifest", flat["manifest.ocdbt"][header:-checksum]
    for name, files in {"leaf": flat, "interior": deep}.items():
        data = next(data for path, data in files.items() if path.startswith("d/"))
        yield name, data[data.rindex(b"\x0c\xdb\x20\xde") + header : -checksum]


def zarr_seeds() -> Seeds:
    big, transpose = codec("bytes", endian="big"), codec("transpose", order=[1, 0])
    arrays = {
        "v2_plain": zarr2(),
        "v2_fortran": zarr2(">c8", 2, order="F", dimension_separator="/", fill_value=[1, 2]),
        "v2_zstd": zarr2("bfloat16", 2, compressor={"id": "zstd"}, fill_value="NaN"),
        "v2_zlib": zarr2("|b1", compressor={"id": "zlib"}, chunks=[3, 4]),
        "v3_codecs": zarr3("int16", -1, [transpose, big, "gzip", "crc32c", "zstd"]),
        "v3_shard": zarr3("float16", "0x7e00", [transpose, shard([2, 2], big)], 2),
        "v3_nested": zarr3("float8_e5m2", 0.5, [shard([2, 4], shard([1, 2], big), "start")], 1),
    }
    for name, files in arrays.items():
        metadata = files.pop(".zarray" if ".zarray" in files else "zarr.json")
        yield name, bundle({"metadata": metadata} | files)


def msgpack_seeds() -> Seeds:
    yield "flax", (CHECKPOINTS / "flax_nodes.msgpack").read_bytes()
    yield "orbax", b"\x82\xa1a\xafPLACEHOLDER://a\x01\xc7\x04\x04\x93\xc0\x90\xff"


def numpy_seeds() -> Seeds:
    arrays = {1: np.ones((2, 3), "<f4"), 2: np.ones((2, 1, 3), ">c8", "F"), 3: np.array(True)}
    for version, array in arrays.items():
        file = io.BytesIO()
        np.lib.format.write_array(file, array, (version, 0))
        yield f"version_{version}", file.getvalue()
    for name in ["compressed", "versions"]:
        yield name, (FIXTURES / "npz" / f"{name}.npz").read_bytes()


def tree_metadata(types: dict[tuple[str | int, ...], str], packed: bool = False) -> bytes:
    def entry(path: tuple[str | int, ...], kind: str) -> dict[str, Any]:
        keys = [{"key": str(key), "key_type": 1 if isinstance(key, int) else 2} for key in path]
        value = {"value_type": kind, "skip_deserialize": packed}
        return {"key_metadata": keys, "value_metadata": value}

    tree = {str(path): entry(path, kind) for path, kind in types.items()}
    return json.dumps({"tree_metadata": tree}, separators=(",", ":")).encode()


def metadata_seeds() -> Seeds:
    yield "tree", (CHECKPOINTS / "ocdbt/_METADATA").read_bytes()
    yield "sequences", tree_metadata({(1, "a"): "None", (0,): "string", (1, "b", 0): "Dict"})
    yield "strings", (CHECKPOINTS / "nodes/_strings.json").read_bytes()
    yield "arrays", (CHECKPOINTS / "nodes/array_metadatas/process_0").read_bytes()
    yield (
        "pasted",
        b"title {1}\r\n" + (CHECKPOINTS / "ocdbt/array_metadatas/process_0").read_bytes(),
    )
    yield "digests", converted("tree")["tree/_DIGESTS"]
    file = converted("tree.safetensors")["tree.safetensors"]
    end = 8 + int.from_bytes(file[:8], "little")
    yield "safetensors", file[8:end] + b"\0" + file[end:]
    yield "plain_safetensors", b'{"a/b":{"dtype":"I8","shape":[2],"data_offsets":[0,2]}}\0xy'


def folder_seeds() -> Seeds:
    for name in ["tree", "tree.safetensors", "tree.npz"]:
        yield f"converted_{name}", bundle(converted(name))
    arrays = {f"a/{key}": value for key, value in zarr2(chunks=[2, 4]).items()}
    described = {
        "_METADATA": tree_metadata({("a",): "jax.Array", ("b", 0): "string"}),
        "_strings.json": b'{"b.0":"text"}',
        "array_metadatas/process_0": (CHECKPOINTS / "nodes/array_metadatas/process_0").read_bytes(),
    }
    index = database(arrays, max_inline_value_bytes=16)
    packed = {"checkpoint": b"\x82\xa1a\xafPLACEHOLDER://a\xa1b\x07"}
    yield "directories", bundle(described | arrays)
    yield "ocdbt", bundle(described | index)
    yield "unmerged", bundle(packed | {f"ocdbt.process_0/{k}": v for k, v in index.items()})
    yield "mixed", bundle(packed | arrays | {"_METADATA": tree_metadata({("b",): "scalar"}, True)})
    older = {"checkpoint_9": packed["checkpoint"], "11.orbax-checkpoint-tmp/_METADATA": b""}
    yield "run", bundle(older | files_of(CHECKPOINTS / "sharded_zarr3", "checkpoint_10/default/"))


def request_seeds() -> Seeds:
    image, actions = np.ones((2, 4, 3), np.uint8), np.ones((4, 2), np.float32)
    libero = {"observation/image": image, "observation/wrist_image": image.T[:, :2] / 2}
    libero |= {"observation/state": np.ones(8, "<f2")}
    rounds = {"enabled": True, "num_rounds": 2, "overlap": 1, "delta_t": 1.0}
    rounds |= {"adaptive_kappa": np.True_, "prev_chunk_tail": actions[:1].tolist()}
    corrections = {
        "single": {"action_prefix": actions[:2], "prefix_mask": [True, False], "delta_t": 1},
        "rounds": {"wm_seed_chunk": actions, "wm_multi_rollout": rounds},
    }
    for name, asked in corrections.items():
        yield name, pack(libero | {"prompt": "go", "openpi/async": asked | {"use_world_model": 1}})
    cameras = ["observation/exterior_image_1_left", "observation/wrist_image_left"]
    joints = {"observation/joint_position": [0] * 7, "observation/gripper_position": np.float32(1)}
    yield "droid", pack(dict.fromkeys(cameras, image) | joints | {"prompt": np.array("é")})
    views = {"image": {"base_0_rgb": image}, "image_mask": {"base_0_rgb": True}}
    yield "generic", pack(views | {"state": [1.0], "tokenized_prompt": np.arange(3)})
    yield "entry", pack({"obs": np.ones(3, ">f4"), "reset": True})


def graph_seeds() -> Seeds:
    yield "traced", (HERE.parent / "fixtures/traced_v1/motoric_graph.json").read_bytes()


def main() -> None:
    for seeds in [
        ocdbt_seeds,
        zarr_seeds,
        msgpack_seeds,
        numpy_seeds,
        metadata_seeds,
        folder_seeds,
        request_seeds,
        graph_seeds,
    ]:
        folder = HERE / "seeds" / seeds.__name__.removesuffix("_seeds")
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in seeds():
            (folder / name).write_bytes(data)


if __name__ == "__main__":
    main()
