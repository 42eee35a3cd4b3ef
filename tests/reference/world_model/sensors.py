"""The encoders of the quadruped's height map and of the arm's cameras."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from reference.world_model.blocks import Chain, Numbered, mlp, table

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32)


class HeightMap(NamedTuple):
    """The defaults are the Go2's."""

    length: int = 21
    width: int = 15
    features: tuple[int, ...] = (8, 16, 32)
    strides: tuple[int, ...] = (2, 2, 2)
    kernel_size: int = 3
    projection_widths: tuple[int, ...] = (192, 128)

    @property
    def size(self) -> int:
        return self.length * self.width


class Cameras(NamedTuple):
    """The defaults are the paper's: three cameras that share a ResNet-18."""

    number: int = 3
    image_size: tuple[int, int] = (224, 224)
    widths: tuple[int, int, int, int] = (64, 128, 256, 512)
    share_trunk: bool = True

    image_norm: str = "imagenet"
    feature_norm: str = "none"
    concat_order: str = "images_first"


class HeightCNN(nn.Module):
    map: HeightMap

    @nn.compact
    def __call__(self, image: jax.Array) -> jax.Array:
        window = self.map.kernel_size, self.map.kernel_size

        def convolution(i: int) -> nn.Module:
            return nn.Conv(self.map.features[i], window, self.map.strides[i], "SAME")

        return Chain(len(self.map.features), convolution, name="cnn")(image)


class HeightMapEncoder(nn.Module):
    map: HeightMap
    latent_size: int

    @nn.compact
    def __call__(self, e: jax.Array) -> jax.Array:
        """image[i, j] = e[(W−1−j)·L + (L−1−i)]"""
        image = e[:, ::-1].reshape(-1, self.map.width, self.map.length).swapaxes(1, 2)
        x = HeightCNN(self.map, name="hm_cnn")(image[..., None])
        batch, rows, columns, channels = x.shape
        x += table(self, "h_l_conv_enc", rows, channels)[:, None]
        x += table(self, "h_w_conv_enc", columns, channels)
        return mlp((*self.map.projection_widths, self.latent_size), "hm_proj")(x.reshape(batch, -1))


class BatchNorm(nn.Module):
    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        mean, var, scale, bias = (
            table(self, name, x.shape[-1]) for name in ("mean", "var", "scale", "bias")
        )
        return (x - mean) * (scale / jnp.sqrt(var + 1e-5)) + bias


def conv_norm(x: jax.Array, name: str, width: int, size: int, stride: int = 1) -> jax.Array:
    """The weights go to the module that calls this, under `name` with "conv" and "bn" in it."""
    conv = nn.Conv(width, (size, size), stride, size // 2, use_bias=False, name=name.format("conv"))
    return BatchNorm(name=name.format("bn"))(conv(x))


class BasicBlock(nn.Module):
    width: int
    stride: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        y = nn.relu(conv_norm(x, "{}1", self.width, 3, self.stride))
        skip = x if self.stride == 1 else conv_norm(x, "downsample_{}", self.width, 1, self.stride)
        return nn.relu(conv_norm(y, "{}2", self.width, 3) + skip)


class Stage(nn.Module):
    width: int
    stride: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        x = BasicBlock(self.width, self.stride, name="0")(x)
        return BasicBlock(self.width, 1, name="1")(x)


class ResNet18(nn.Module):
    widths: tuple[int, ...]

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        x = nn.relu(conv_norm(x, "{}1", self.widths[0], 7, stride=2))
        x = nn.max_pool(x, (3, 3), (2, 2), [(1, 1), (1, 1)])
        for i, width in enumerate(self.widths):
            x = Stage(width, 2 if i else 1, name=f"layer{i + 1}")(x)
        return x.mean(axis=(1, 2))


class ImageEncoder(nn.Module):
    cameras: Cameras

    @nn.compact
    def __call__(self, pixels: jax.Array) -> jax.Array:
        """[batch, cameras, rows, columns, 3] → [batch, cameras, width]"""
        x = pixels / 255
        if self.cameras.image_norm == "imagenet":
            x = (x - IMAGENET_MEAN) / IMAGENET_STD
        count = 1 if self.cameras.share_trunk else self.cameras.number
        trunks = Numbered(count, lambda _: ResNet18(self.cameras.widths), name="trunks")
        features = [
            trunk(views.reshape(-1, *x.shape[2:])).reshape(*views.shape[:2], -1)
            for trunk, views in zip(trunks, jnp.split(x, count, axis=1), strict=True)
        ]
        return jnp.concatenate(features, axis=1)
