"""What CuPy and PyTorch spell differently. Neither is imported here: the caller has."""

import sys
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any

ALIGNMENT = 8  # bytes: the widest load that a kernel makes from the caller's arrays


class Framework(ABC):
    name: str
    to_gpu: str  # how to move {} there
    to_float32: str

    def __init__(self, module: Any) -> None:
        self.module = module

    @abstractmethod
    def gpu_of(self, array: Any) -> int | None:
        """The GPU's number, or None for an array that is elsewhere."""

    @abstractmethod
    def on_gpu(self, gpu: int) -> AbstractContextManager[Any]: ...

    @abstractmethod
    def stream(self) -> int:
        """The handle of the current GPU's current stream."""

    @abstractmethod
    def address(self, array: Any) -> int: ...

    @abstractmethod
    def packed(self, array: Any) -> Any:
        """The array if it is contiguous and aligned, and otherwise a copy that is."""

    @abstractmethod
    def empty(self, shape: tuple[int, ...], like: Any) -> Any: ...


class CuPy(Framework):
    name, to_gpu, to_float32 = "CuPy", "cupy.asarray({})", "{}.astype('float32')"

    def gpu_of(self, array: Any) -> int | None:
        return int(array.device.id)

    def on_gpu(self, gpu: int) -> AbstractContextManager[Any]:
        return self.module.cuda.Device(gpu)  # type: ignore[no-any-return]

    def stream(self) -> int:
        return int(self.module.cuda.get_current_stream().ptr)

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def packed(self, array: Any) -> Any:
        fine = array.flags.c_contiguous and not self.address(array) % ALIGNMENT
        return array if fine else array.copy(order="C")

    def empty(self, shape: tuple[int, ...], like: Any) -> Any:
        return self.module.empty(shape, like.dtype)


class PyTorch(Framework):
    name, to_gpu, to_float32 = "PyTorch", "{}.cuda()", "{}.float()"

    def gpu_of(self, array: Any) -> int | None:
        return int(array.device.index) if array.is_cuda else None

    def on_gpu(self, gpu: int) -> AbstractContextManager[Any]:
        return self.module.cuda.device(gpu)  # type: ignore[no-any-return]

    def stream(self) -> int:
        return int(self.module.cuda.current_stream().cuda_stream)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def packed(self, array: Any) -> Any:
        fine = array.is_contiguous() and not array.is_neg() and not self.address(array) % ALIGNMENT
        return array if fine else array.clone(memory_format=self.module.contiguous_format)

    def empty(self, shape: tuple[int, ...], like: Any) -> Any:
        return like.new_empty(shape)


def framework_of(array: object) -> Framework | None:
    for name, kind, framework in (("cupy", "ndarray", CuPy), ("torch", "Tensor", PyTorch)):
        module = sys.modules.get(name)
        if module and isinstance(array, getattr(module, kind)):
            return framework(module)
    return None
