"""Buffer views that meshoptimizer has packed."""

from typing import Annotated, Any, Final, Literal

import meshopt
from msgspec import Meta

from avatar.rig.gltf.extension import Record, extension
from avatar.rig.gltf.faults import BadGltf

EXTENSIONS: Final = ("EXT_meshopt_compression", "KHR_meshopt_compression")

_ANY_STRIDE: Final = range(4, 257, 4)
_STRIDES: Final = {
    ("ATTRIBUTES", "NONE"): _ANY_STRIDE,
    ("ATTRIBUTES", "EXPONENTIAL"): _ANY_STRIDE,
    ("ATTRIBUTES", "OCTAHEDRAL"): (4, 8),
    ("ATTRIBUTES", "COLOR"): (4, 8),
    ("ATTRIBUTES", "QUATERNION"): (8,),
    ("TRIANGLES", "NONE"): (2, 4),
    ("INDICES", "NONE"): (2, 4),
}


class Packing(Record):
    """Where a view's packed bytes are, and what they unpack to."""

    buffer: int
    byte_length: int
    byte_stride: Annotated[int, Meta(gt=0)]
    count: Annotated[int, Meta(gt=0)]
    mode: Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
    byte_offset: int = 0
    filter: Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"] = "NONE"

    def unpack(self, data: memoryview) -> memoryview:
        """The view's plain bytes."""
        # The decoder checks the data, but takes these on trust.
        ragged = self.mode == "TRIANGLES" and self.count % 3
        if ragged or self.byte_stride not in _STRIDES.get((self.mode, self.filter), ()):
            raise BadGltf("its meshopt data has a stride or a count that its mode does not allow")
        try:
            rows = meshopt.decode_gltf_buffer(
                bytes(data), self.count, self.byte_stride, self.mode, self.filter
            )
        except (RuntimeError, ValueError) as error:
            raise BadGltf("its meshopt data is damaged") from error
        return memoryview(rows.tobytes())


def packing(view: Any) -> Packing | None:
    """How a buffer view is packed, if it is."""
    return next(filter(None, (extension(view, name, Packing) for name in EXTENSIONS)), None)
