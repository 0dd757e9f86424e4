"""HDR and wide-gamut pictures in the colours of an ordinary screen (BT.709).

FFmpeg's `haldclut` filter does the work, with a table made by BT.2100's formulas and BT.2390's
tone curve. swscale's own conversion takes seconds to start, and clips all above diffuse white.
"""

from functools import cache
from typing import Final, NamedTuple, cast

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from perception.reading import Picture

PQ: Final = ColorTrc.SMPTE2084
HLG: Final = ColorTrc.ARIB_STD_B67

_SRGB = ColorTrc.IEC61966_2_1
_Light = NDArray[np.float64]

# The x and y of red, green, blue and white.
_D65 = (0.3127, 0.329)
_BT709 = ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06), _D65)
_P3 = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), _D65)
_WIDE: dict[int, tuple[tuple[float, float], ...]] = {
    ColorPrimaries.BT2020: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046), _D65),
    ColorPrimaries.SMPTE431: _P3,
    ColorPrimaries.SMPTE432: _P3,
}
# In nits: BT.2408's diffuse white, and the peak of the display that HDR is graded on.
_WHITE, _PEAK = 203.0, 1000.0
_GAMMA = 2.4
_M1, _M2, _C1, _C2, _C3 = 2610 / 16384, 2523 / 32, 107 / 128, 2413 / 128, 2392 / 128
_BAND = 512
_LEVEL = 7
"""A Hald table of this level has its square of steps along each axis."""
# Packed formats are twice as slow, and in FFmpeg 8.1 planes of integers come out in a wrong order.
_PLANAR = "gbrpf32le"


class ColourTags(NamedTuple):
    """A picture's primaries and transfer function, by their numbers in ITU-T H.273."""

    primaries: int
    transfer: int

    @property
    def hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def ordinary(self) -> bool:
        """Whether the picture looks right as it is."""
        return not self.hdr and self.primaries not in _WIDE


class ToneMapper:
    """Converts pictures of one size and the same `colours`."""

    def __init__(self, colours: ColourTags, size: tuple[int, int]) -> None:
        self.colours, self.size = colours, size
        self._reformatter, self._graph, self._count = VideoReformatter(), av.filter.Graph(), 0
        table = av.VideoFrame.from_ndarray(_table(colours), "rgb48le")
        lookup = self._graph.add("haldclut")
        for place, (width, height), pixels in (
            (0, size, _PLANAR),
            (1, (table.width, table.height), table.format.name),
        ):
            form = f"video_size={width}x{height}:pix_fmt={pixels}:time_base=1/1"
            self._graph.add("buffer", form).link_to(lookup, 0, place)
        self._graph.link_nodes(lookup, self._graph.add("buffersink")).configure()
        table.pts = 0
        self._graph.vpush(table, 1)
        self._graph.vpush(None, 1)

    def __call__(self, frame: av.VideoFrame) -> Picture:
        """The frame in 8-bit BGR, stretched to the size."""
        planar = self._reformatter.reformat(frame, *self.size, _PLANAR, threads=1)
        # The filter matches its inputs by time. The reformatter may return the caller's own frame.
        stamp, planar.pts = planar.pts, self._count
        self._graph.vpush(planar, 0)
        planar.pts, self._count = stamp, self._count + 1
        green, blue, red = (
            np.frombuffer(memoryview(each), np.float32).reshape(each.height, -1)[:, : each.width]
            for each in self._graph.vpull().planes
        )
        planes = [cv2.convertScaleAbs(each, alpha=255) for each in (blue, green, red)]
        return cast(Picture, cv2.merge(planes))


def tone_mapped(rgb: Picture, colours: ColourTags) -> Picture:
    """A photo's RGB, converted a band at a time so that a large one needs little memory."""
    shown = np.empty_like(rgb)
    for top in range(0, len(rgb), _BAND):
        frame = av.VideoFrame.from_ndarray(rgb[top : top + _BAND], "rgb24")
        bgr = ToneMapper(colours, (frame.width, frame.height))(frame)
        shown[top : top + _BAND] = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    return shown


@cache
def _table(colours: ColourTags) -> NDArray[np.uint16]:
    signal = np.indices((_LEVEL**2,) * 3)[::-1].reshape(3, -1) / (_LEVEL**2 - 1)
    # HDR that names no primaries has BT.2020's.
    usual = _BT709 if colours.primaries == ColorPrimaries.BT709 else _WIDE[ColorPrimaries.BT2020]
    to_xyz = _to_xyz(_WIDE.get(colours.primaries, usual))
    if colours.transfer == PQ:
        light = _pq_to_nits(signal) / _WHITE
    elif colours.transfer == HLG:
        light = _hlg_to_nits(signal, to_xyz[1]) / _WHITE
    elif colours.transfer == _SRGB:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    else:
        light = signal**_GAMMA
    light = np.maximum(np.linalg.solve(_to_xyz(_BT709), to_xyz) @ light, 0)
    if colours.hdr:
        # One gain for the three channels keeps the hue.
        brightest = np.maximum(light.max(axis=0) * _WHITE, 1e-6)
        light *= _rolled_off(brightest) / brightest
    shown = light ** (1 / _GAMMA)
    if colours.transfer == _SRGB:
        shown = np.where(light <= 0.0031308, 12.92 * light, 1.055 * shown - 0.055)
    shown = np.rint(np.minimum(shown, 1) * 65535)
    return np.ascontiguousarray(shown.T, np.uint16).reshape(_LEVEL**3, _LEVEL**3, 3)


def _to_xyz(points: tuple[tuple[float, float], ...]) -> _Light:
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in points], np.float64).T
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])


def _hlg_to_nits(signal: _Light, luminance: _Light) -> _Light:
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, upper)
    return cast(_Light, _PEAK * (luminance @ scene) ** 0.2 * scene)


def _pq_to_nits(signal: _Light) -> _Light:
    root = signal ** (1 / _M2)
    return 10_000 * (np.maximum(root - _C1, 0) / (_C2 - _C3 * root)) ** (1 / _M1)


def _nits_to_pq(nits: _Light) -> _Light:
    power = (nits / 10_000) ** _M1
    return ((_C1 + _C2 * power) / (1 + _C3 * power)) ** _M2


def _rolled_off(nits: _Light) -> _Light:
    """BT.2390's EETF: no change below a knee, then a spline that brings the peak down to white."""
    white, peak = _nits_to_pq(np.array([_WHITE, _PEAK]))
    knee, signal = 1.5 * white - 0.5 * peak, _nits_to_pq(nits)
    left = np.maximum(peak - signal, 0) / (peak - knee)
    return _pq_to_nits(np.where(signal < knee, signal, white - (white - knee) * left**3))
