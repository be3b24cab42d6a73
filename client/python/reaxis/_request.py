"""The arguments of one call, checked in one way wherever it runs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from reaxis._arrays import Array
from reaxis._chains import mask_names
from reaxis._errors import InvalidArgumentError, WrongTypeError
from reaxis._sinks import Empty, allocate, fit, writable, writable_members
from reaxis._specs import TensorSpec
from reaxis._values import is_a

# Inputs up to this size together are read whole before a call starts.
SMALL_BYTES = 1 << 20
_MAX_RANK = 32
# The start of a JPEG or a PNG, or of a kind of image that the core then refuses by its name.
_IMAGE_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG\r\n\x1a\n|GIF8[79]a|RIFF....WEBP|....ftyp(avi|he[iv]|m[is]f1)",
    re.DOTALL,
)

_OTHER_COLOUR_MODES = ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV")  # Pillow's.


class Input(NamedTuple):
    name: str
    array: Array
    is_image: bool

    @property
    def may_give_axes(self) -> bool:
        """Planning needs the values of whatever may be the axes of permute(@name)."""
        spec = self.array.spec
        return "int" in spec.dtype and len(spec.shape) == 1 and spec.shape[0] <= _MAX_RANK

    def read_whole(self) -> bytes:
        return b"".join(map(memoryview, self.array.read(SMALL_BYTES)))


class Request(NamedTuple):
    program: str
    is_pipeline: bool
    values: list[tuple[str, Any]]  # The first input has no name.

    @staticmethod
    def of(program: str, is_pipeline: bool, x: Any, inputs: Mapping[str, Any] | None) -> Request:
        """Also catches arguments that are given in the wrong order."""
        if not isinstance(program, str):
            place = "pipeline's name comes first" if is_pipeline else "chain follows the array"
            raise TypeError(f"the {place} and is a str, not {type(program).__name__}")
        if is_pipeline and not program:
            raise InvalidArgumentError("the pipeline's name is empty")
        if not isinstance(inputs, Mapping | None):
            raise TypeError(f"inputs is a dict of arrays by name, not {type(inputs).__name__}")
        if not all(isinstance(name, str) for name in inputs or ()):
            raise TypeError(f"the names of inputs are str, not {[*(inputs or ())]}")
        named = ((name.removeprefix("@"), value) for name, value in (inputs or {}).items())
        request = Request(program, is_pipeline, [("", x), *named])
        for _, value in request.values:
            request._refuse_false_pixels(value)
        return request

    def _refuse_false_pixels(self, value: Any) -> None:
        """As an array, each of these would pass for an image that it is not."""
        if isinstance(value, list | tuple) and value and self.is_image(value[0]):
            raise WrongTypeError("a list of image files is no array; make one call for each image")
        if (
            is_a(value, "PIL.Image", "Image")
            and value.mode in _OTHER_COLOUR_MODES
            and (self.is_pipeline or re.search(r"\brgb\s*\(", self.program))
        ):
            raise InvalidArgumentError(
                f"the values of an image of mode {value.mode} are neither grey nor RGB: call "
                "convert('RGB') first, or np.asarray to take them as they are"
            )

    def is_image(self, value: Any) -> bool:
        """For a chain, any other bytes are a list of uint8."""
        return isinstance(value, bytes) and bool(self.is_pipeline or _IMAGE_SIGNATURE.match(value))

    def to_describe(self) -> Iterator[Input | tuple[str, TensorSpec]]:
        for name, value in self.values:
            if isinstance(value, TensorSpec):
                yield name, value
            else:
                yield Input(name, Array(value), self.is_image(value))


class Operands:
    """The arrays that a call reads and writes."""

    def __init__(self, request: Request, out: Any, max_slab_bytes: int) -> None:
        self._out: Array | dict[str, Array]
        if out is None or isinstance(out, Mapping):
            self._out = writable_members(out or {})
        else:
            self._out = writable(out)
        self.outs = [self._out] if isinstance(self._out, Array) else [*self._out.values()]
        masks = mask_names(request.program)
        # Only the first input reads a whole slab ahead, or memory would grow with their count.
        self.inputs = [
            Input(
                name,
                Array(value, 1 if index else max_slab_bytes, is_mask=name in masks),
                request.is_image(value),
            )
            for index, (name, value) in enumerate(request.values)
        ]

    def targets(self, specs: Mapping[str, TensorSpec], empty: Empty) -> dict[str, Array]:
        """Where each result goes: to its `out`, or to a new array from `empty`."""
        if isinstance(self._out, Array) and len(specs) > 1:
            raise InvalidArgumentError(f"out must be a dict, for the results are {list(specs)}")
        given = dict.fromkeys(specs, self._out) if isinstance(self._out, Array) else self._out
        for name, array in given.items():
            if name not in specs:
                raise InvalidArgumentError(f"out names {name!r}, but the results are {list(specs)}")
            fit(array, name, specs[name])
        first = self.inputs[0].array.value
        return {
            name: given.get(name) or allocate(spec, first, empty) for name, spec in specs.items()
        }


def results_of(targets: Mapping[str, Array]) -> Any:
    """What a call returns: the one result, or a dict of several."""
    results = {name: array.value for name, array in targets.items()}
    return results if len(results) > 1 else next(iter(results.values()))
