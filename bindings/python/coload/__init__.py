"""Load what a GPU compiler produced, and run its kernels on NVIDIA, on AMD or on the CPU.

module = coload.load("add.ptx")
module["vector_add"](out, a, b, 1024, grid=4, block=256)
"""

from __future__ import annotations

import os
from typing import TypedDict

from . import _coload
from ._coload import Kernel, Module, devices
from ._errors import Error

__all__ = ["Error", "ImageInfo", "Kernel", "KernelInfo", "Module", "ParamInfo", "devices", "inspect", "load"]
__version__ = _coload.version


class ParamInfo(TypedDict):
    offset: int
    size: int
    type: str


class KernelInfo(TypedDict):
    name: str
    symbol: str
    signature: str
    params: list[ParamInfo]
    shared_bytes: int
    registers: int


class ImageInfo(TypedDict):
    kind: str
    target: str
    size: int
    kernels: list[KernelInfo]


def _path_or_code(source: str | os.PathLike[str] | bytes) -> tuple[bytes, bytes | None]:
    return (b"", source) if isinstance(source, bytes) else (os.fsencode(source), None)


def load(
    source: str | os.PathLike[str] | bytes, device: str | None = None, *, target: str | None = None
) -> Module:
    """Loads a file, or its bytes. The default device is $COLOAD_DEVICE, else the first GPU, else the CPU."""
    return _coload.load(*_path_or_code(source), device, target)


def inspect(source: str | os.PathLike[str] | bytes) -> list[ImageInfo]:
    """Describes the images and kernels in a file, or in its bytes, without a device."""
    return _coload.inspect(*_path_or_code(source))
