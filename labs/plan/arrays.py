"""Stand-in arrays: a shape, a dtype and a place in a buffer, but no values."""

import math
import operator
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from gpulab.errors import fault
from gpulab.plan import recorder
from gpulab.plan.model import Buffer, Copy, View, Zero

NO_VALUES = (
    "A launcher's arrays have a shape but no values: gpulab only records the launches, and runs "
    "them later in another process. Do the arithmetic in a kernel; for scratch memory use "
    "gpulab.empty or gpulab.zeros."
)
VALUE_ATTRIBUTES = {*dir(np.ndarray), "get", "__cuda_array_interface__", "__cupy_get_ndarray__"}
VALUE_OPERATORS = (
    "add radd iadd sub rsub isub mul rmul imul truediv rtruediv itruediv matmul rmatmul pow neg "
    "abs lt le gt ge bool int float"
)


class Array:
    """What a launcher is given. Index, slice or reshape it, and pass it to kernels."""

    __slots__ = ("_buffer", "_name", "_offset", "_strides", "_type", "dtype", "shape")
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __init__(self, index: int, buffer: Buffer) -> None:
        self._buffer, self._name, self._type = index, buffer.name, buffer.dtype
        self.shape, self.dtype = buffer.shape, np.dtype(buffer.dtype)
        self._offset = 0  # like the strides, in elements
        self._strides: tuple[int, ...] | None = None  # None when contiguous

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(step * self.itemsize for step in self._strides or _packed(self.shape))

    @property
    def T(self) -> "Array":
        return self.transpose()

    def transpose(self, *axes: Any) -> "Array":
        order = _sequence(axes) or range(self.ndim)[::-1]
        strides = self._strides or _packed(self.shape)
        return self._strided(
            tuple(self.shape[a] for a in order), tuple(strides[a] for a in order), self._offset
        )

    def reshape(self, *shape: Any) -> "Array":
        if self._strides:
            raise fault("argument", f"A strided view of {self._name} cannot be reshaped.")
        sizes = tuple(whole(n, "A size in reshape") for n in _sequence(shape))
        known = math.prod(n for n in sizes if n != -1)
        if sizes.count(-1) == 1 and known:
            sizes = tuple(self.size // known if n == -1 else n for n in sizes)
        if math.prod(sizes) != self.size or min(sizes, default=0) < 0:
            raise ValueError(f"cannot reshape {self._name} from {self.shape} to {_sequence(shape)}")
        return self._derived(sizes, None, self._offset)

    def ravel(self) -> "Array":
        return self.reshape(-1)

    def fill(self, value: float) -> None:
        """Set every element to 0, as a timed step. Other values need a kernel."""
        if value != 0:
            raise fault("argument", f"fill can only set {self._name} to 0. Use a kernel instead.")
        recorder.current("fill").add(Zero(contiguous_view(self, "fill's array"), 0))

    def __getitem__(self, index: Any) -> "Array":
        if type(index) is int and not self._strides and self.shape and 0 <= index < self.shape[0]:
            rest = self.shape[1:]  # x[b], 20,000 times over in an image-by-image launcher
            return self._derived(rest, None, self._offset + index * math.prod(rest))
        parts = list(index) if isinstance(index, tuple) else [index]
        spare = self.ndim - sum(part is not None and part is not ... for part in parts)
        if spare < 0:
            raise IndexError(f"too many indices for {self._name}, whose shape is {self.shape}")
        at = next((i for i, part in enumerate(parts) if part is ...), len(parts))
        parts[at : at + 1] = [slice(None)] * spare
        axes = zip(self.shape, self._strides or _packed(self.shape), strict=True)
        shape, strides, offset = [], [], self._offset
        for part in parts:
            length, stride = (1, 0) if part is None else next(axes)
            if part is None or isinstance(part, slice):
                chosen = range(length)[part or slice(None)]
                shape.append(len(chosen))
                strides.append(stride * chosen.step)
                offset += stride * chosen.start
            elif -length <= (position := operator.index(part)) < length:
                offset += stride * (position % length)
            else:
                raise IndexError(f"index {part} is outside {self._name}, of shape {self.shape}")
        return self._strided(tuple(shape), tuple(strides), offset)

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(value, Array):
            record_copy(self[index], value, 0)
        elif isinstance(value, int | float):
            self[index].fill(value)
        else:
            self._refuse("assigning values")

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<stand-in for {self._name}: {self.dtype}, shape {self.shape}>"

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        self._refuse("a library call")

    def __getattr__(self, name: str) -> NoReturn:
        if name == "flatten":
            raise fault("argument", "flatten would copy the array. Use ravel(), which is a view.")
        if name in VALUE_ATTRIBUTES:
            self._refuse("a library call" if name.startswith("_") else f".{name}")
        raise AttributeError(f"a stand-in array has no attribute {name!r}")

    def _refuse(self, action: str) -> NoReturn:
        raise fault("argument", f"{self._name} has no values for {action}. {NO_VALUES}")

    def _strided(self, shape: tuple[int, ...], strides: tuple[int, ...], offset: int) -> "Array":
        packed = zip(shape, strides, _packed(shape), strict=True)
        contiguous = 0 in shape or all(n == 1 or mine == tight for n, mine, tight in packed)
        return self._derived(shape, None if contiguous else strides, offset)

    def _derived(
        self, shape: tuple[int, ...], strides: tuple[int, ...] | None, offset: int
    ) -> "Array":
        view = Array.__new__(Array)
        view._buffer, view._name, view._type = self._buffer, self._name, self._type
        view.shape, view.dtype, view._strides, view._offset = shape, self.dtype, strides, offset
        return view


for _operator in VALUE_OPERATORS.split():
    setattr(Array, f"__{_operator}__", lambda self, *_: self._refuse("arithmetic in Python"))


def view_of(array: Array) -> View:
    offset = array._offset * array.dtype.itemsize
    return View(array._buffer, offset, array.nbytes, array._type, not array._strides)


def contiguous_view(array: Any, what: str) -> View:
    if not isinstance(array, Array):
        raise fault(
            "argument",
            f"{what} is a {type(array).__name__}, not one of the launcher's arrays. {NO_VALUES}",
        )
    if array._strides:
        raise fault(
            "argument", f"{what} is a strided view of {array._name}; it must be contiguous."
        )
    return view_of(array)


def record_copy(to: Array, origin: Array, stream: int) -> None:
    step = Copy(
        contiguous_view(to, "A copy's target"), contiguous_view(origin, "A copy's source"), stream
    )
    if (to.dtype, to.size) != (origin.dtype, origin.size):
        raise fault(
            "argument",
            f"A copy moves bytes unchanged, so both sides need the same dtype and size; this one "
            f"is from {origin.dtype} {origin.shape} to {to.dtype} {to.shape}.",
        )
    recorder.current("A copy").add(step)


def whole(value: Any, what: str) -> int:
    """`value` as an int. Floats such as np.ceil's are welcome when they are whole."""
    if type(value) is int:
        return value
    if isinstance(value, int | float | np.integer | np.floating) and float(value).is_integer():
        return int(value)
    raise fault(
        "launch",
        f"{what} is {value!r}, but must be a whole number. To round up, use math.ceil(a / b).",
    )


def _sequence(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Both f(2, 3) and f((2, 3)), as NumPy allows."""
    nested = len(values) == 1 and isinstance(values[0], tuple | list)
    return tuple(values[0]) if nested else values


def _packed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
