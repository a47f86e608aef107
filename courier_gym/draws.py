"""Random numbers that are keyed by what they are about, so that no action shifts a later draw."""

import hashlib
import math

import numpy as np

from courier_gym.errors import unknown
from courier_gym.jit import subkernel

SPLITS = ("train", "test")
_TEST_BIT = 1 << 62
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def check_split(split: str) -> str:
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    return split


def first_key(seed: int, split: str) -> int:
    """The key of a seed's first episode; each later one adds 1. No training key has the test bit."""
    hashed = int.from_bytes(hashlib.blake2b(str(seed).encode(), digest_size=8).digest()) >> 3
    return hashed | _TEST_BIT if split == "test" else hashed


@subkernel
def mix(bits: np.uint64) -> np.uint64:
    """SplitMix64's output function (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@subkernel
def uniform(key: int, purpose: int, subject: int) -> float:
    """A number in (0, 1) that depends on the episode's key, a small `purpose` and a `subject` alone."""
    stream = mix(np.uint64(key) * _GOLDEN + np.uint64(purpose))
    bits = mix(stream + np.uint64(subject) * _GOLDEN)
    return (float(np.int64(bits >> np.uint64(12))) + 0.5) / 2.0**52


@subkernel
def normal(key: int, purpose: int, subject: int) -> float:
    radius = math.sqrt(-2.0 * math.log(uniform(key, purpose, 2 * subject)))
    return radius * math.cos(2.0 * math.pi * uniform(key, purpose, 2 * subject + 1))


@subkernel
def factor(key: int, purpose: int, subject: int, spread: float) -> float:
    """A log-normal multiplier with mean 1."""
    if spread == 0.0:
        return 1.0
    return math.exp(spread * (normal(key, purpose, subject) - 0.5 * spread))
