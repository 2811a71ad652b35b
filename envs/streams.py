"""Random streams that are plain data, so they can be copied, stored and split without limit.

A stream is a key and a position. Its n-th number is the SplitMix64 hash of the two.
"""

import hashlib
import operator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .compiling import Int64, Record, Rows, count, dtype_of, highest, kernel, nth, rule
from .compiling.target import own_rows
from .devices.arrays import as_type, device_of, empty, library_of, moved, zeros
from .devices.launch import launch
from .validation import require_whole

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_MIX_A = np.uint64(0xBF58476D1CE4E5B9)
_MIX_B = np.uint64(0x94D049BB133111EB)
_SPAWN_SALT = 0x5851F42D4C957F2D


class Stream(Record):
    """A source of random numbers for rules."""

    key: Int64
    """Which sequence it gives."""
    position: Int64
    """How many numbers have been drawn."""


@rule
def hashed(key: int, index: int) -> np.uint64:
    """SplitMix64."""
    mixed = np.uint64(np.int64(key)) + np.uint64(np.int64(index + 1)) * _GOLDEN_RATIO
    mixed = (mixed ^ (mixed >> np.uint64(30))) * _MIX_A
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _MIX_B
    return mixed ^ (mixed >> np.uint64(31))


@rule
def child_key(key: int, index: int) -> int:
    """The key of the `index`-th stream below `key`, unrelated to its siblings and its parent."""
    return np.int64(hashed(key ^ _SPAWN_SALT, index))  # type: ignore[return-value]


@rule
def draw_bits(stream: Stream) -> int:
    """53 random bits."""
    stream.position += 1
    return np.int64(hashed(stream.key, stream.position) >> np.uint64(11))  # type: ignore[return-value]


@rule
def draw_uniform(stream: Stream) -> float:
    """A number from 0 up to 1, and never 1."""
    return draw_bits(stream) * 2.0**-53


@rule
def draw_below(stream: Stream, limit: int) -> int:
    """One of 0 .. limit - 1. It always takes one number, so later draws never shift."""
    if limit > 2**31:
        return _draw_below_large(stream, limit)
    bits = draw_bits(stream)
    # bits × limit / 2^53, in two halves so that nothing overflows.
    return (bits >> 21) * limit + ((bits & 0x1FFFFF) * limit >> 21) >> 32


@rule
def _draw_below_large(stream: Stream, limit: int) -> int:
    """53 bits would leave gaps, so this takes 63, and hashes on until they lie below the limit."""
    stream.position += 1
    key, shift = child_key(stream.key, stream.position), np.uint64(63 - highest(limit - 1))
    attempt, drawn = 0, limit
    while drawn >= limit:
        attempt, drawn = attempt + 1, int(np.int64(hashed(key, attempt) >> shift))
    return drawn


@rule
def draw_member(stream: Stream, bits: int) -> int:
    """One member of a bit set, with equal chances."""
    return nth(bits, draw_below(stream, count(bits)))


@kernel
def _spawn(keys: NDArray[np.int64], indices: NDArray[np.int64], out: NDArray[np.int64]) -> None:
    for row in own_rows(len(keys)):
        out[row] = child_key(keys[row], indices[row])


def spawn_keys(keys: ArrayLike, indices: ArrayLike) -> NDArray[np.int64]:
    """`child_key` over arrays that broadcast together."""
    if (device := device_of(keys)) is None:
        parents, numbers = (np.array(part, np.int64) for part in np.broadcast_arrays(keys, indices))
    else:
        pair = library_of(keys).broadcast_tensors(keys, moved(indices, device))
        parents, numbers = (as_type(part, np.int64) for part in pair)
    out = empty(parents.shape, np.int64, device)
    launch(_spawn, parents.reshape(-1), numbers.reshape(-1), out.reshape(-1))
    return out


def episode_ids(keys: ArrayLike) -> NDArray[np.int64]:
    """What agents are told of the episodes that have these keys."""
    return spawn_keys(keys, keys)


def root_key(seed: int | None, *purpose: object) -> int:
    """The key for a user's seed. Each purpose, such as training or evaluation, gets its own."""
    if seed is None:
        seed = np.random.SeedSequence().entropy  # type: ignore[assignment]
    require_whole("a seed", seed, 0)
    text = "/".join(map(str, (operator.index(seed), *purpose)))  # type: ignore[arg-type]
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "little", signed=True)


def make_streams(keys: ArrayLike) -> Rows:
    streams = zeros(np.shape(keys), dtype_of(Stream), device_of(keys))
    streams["key"] = keys
    return streams


def uniforms(keys: ArrayLike) -> NDArray[np.float64]:
    """A number from 0 up to 1 for each key."""
    bits = spawn_keys(keys, 0) & 2**53 - 1
    return as_type(bits, np.float64).reshape(bits.shape) * 2.0**-53
