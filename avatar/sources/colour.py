"""Tone mapping and gamut mapping of HDR and wide-gamut images to SDR BT.709.

FFmpeg's `haldclut` filter applies a 3D lookup table, made from BT.2100's transfer functions and
BT.2390's tone curve. swscale's own conversion takes seconds to start, and clips above diffuse
white.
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
_Values = NDArray[np.float64]

# The CIE xy chromaticities of red, green, blue and white.
_D65 = (0.3127, 0.329)
_BT709 = ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06), _D65)
_BT2020 = ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046), _D65)
_P3 = ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), _D65)
_WIDE_GAMUTS: dict[int, tuple[tuple[float, float], ...]] = {
    ColorPrimaries.BT2020: _BT2020,
    ColorPrimaries.SMPTE431: _P3,
    ColorPrimaries.SMPTE432: _P3,
}
# In nits: BT.2408's diffuse white, and the peak of the display that HDR is graded on.
_WHITE, _PEAK = 203.0, 1000.0
_GAMMA = 2.4
# The constants of PQ (SMPTE ST 2084).
_M1, _M2, _C1, _C2, _C3 = 2610 / 16384, 2523 / 32, 107 / 128, 2413 / 128, 2392 / 128
_STRIP_ROWS = 512
_HALD_LEVEL = 7
"""A Hald CLUT of level n has n squared samples along each axis."""
# Packed formats are twice as slow, and in FFmpeg 8.1 planes of integers come out in a wrong order.
_PLANAR = "gbrpf32le"


class ColourTags(NamedTuple):
    """An image's colour primaries and transfer function, as ITU-T H.273 code points."""

    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def is_sdr_bt709(self) -> bool:
        """Whether it looks right on an ordinary screen with no conversion."""
        return not self.is_hdr and self.primaries not in _WIDE_GAMUTS


class ToneMapper:
    """Converts frames that share one `size` (width, height) and the same `tags`."""

    def __init__(self, tags: ColourTags, size: tuple[int, int]) -> None:
        self._size = size
        self._reformatter, self._graph, self._count = VideoReformatter(), av.filter.Graph(), 0
        clut = av.VideoFrame.from_ndarray(_hald_clut(tags), "rgb48le")
        lookup = self._graph.add("haldclut")
        inputs = (*size, _PLANAR), (clut.width, clut.height, clut.format.name)
        for pad, (width, height, pixel_format) in enumerate(inputs):
            arguments = f"video_size={width}x{height}:pix_fmt={pixel_format}:time_base=1/1"
            self._graph.add("buffer", arguments).link_to(lookup, 0, pad)
        self._graph.link_nodes(lookup, self._graph.add("buffersink")).configure()
        clut.pts = 0
        self._graph.vpush(clut, 1)
        self._graph.vpush(None, 1)

    def __call__(self, frame: av.VideoFrame) -> Picture:
        """The frame in 8-bit BGR, scaled to `size`."""
        planar = self._reformatter.reformat(frame, *self._size, _PLANAR, threads=1)
        # The filter matches its inputs by time. The reformatter may return the caller's own frame.
        timestamp, planar.pts = planar.pts, self._count
        self._graph.vpush(planar, 0)
        planar.pts, self._count = timestamp, self._count + 1
        green, blue, red = (
            np.frombuffer(memoryview(each), np.float32).reshape(each.height, -1)[:, : each.width]
            for each in self._graph.vpull().planes
        )
        planes = [cv2.convertScaleAbs(each, alpha=255) for each in (blue, green, red)]
        return cast(Picture, cv2.merge(planes))


def tone_map(rgb: Picture, tags: ColourTags) -> Picture:
    """Convert a photo's RGB, in strips so that a large one needs little memory."""
    display = np.empty_like(rgb)
    for top in range(0, len(rgb), _STRIP_ROWS):
        frame = av.VideoFrame.from_ndarray(rgb[top : top + _STRIP_ROWS], "rgb24")
        bgr = ToneMapper(tags, (frame.width, frame.height))(frame)
        display[top : top + _STRIP_ROWS] = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
    return display


@cache
def _hald_clut(tags: ColourTags) -> NDArray[np.uint16]:
    signal = np.indices((_HALD_LEVEL**2,) * 3)[::-1].reshape(3, -1) / (_HALD_LEVEL**2 - 1)
    # HDR that names no primaries has BT.2020's.
    default = _BT709 if tags.primaries == ColorPrimaries.BT709 else _BT2020
    to_xyz = _to_xyz(_WIDE_GAMUTS.get(tags.primaries, default))
    if tags.transfer == PQ:
        light = _pq_to_nits(signal) / _WHITE
    elif tags.transfer == HLG:
        light = _hlg_to_nits(signal, to_xyz[1]) / _WHITE
    elif tags.transfer == _SRGB:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    else:
        light = signal**_GAMMA
    light = np.maximum(np.linalg.solve(_to_xyz(_BT709), to_xyz) @ light, 0)
    if tags.is_hdr:
        # One gain for the three channels keeps the hue.
        brightest = np.maximum(light.max(axis=0) * _WHITE, 1e-6)
        light *= _eetf(brightest) / brightest
    display = light ** (1 / _GAMMA)
    if tags.transfer == _SRGB:
        display = np.where(light <= 0.0031308, 12.92 * light, 1.055 * display - 0.055)
    display = np.rint(np.minimum(display, 1) * 65535)
    return np.ascontiguousarray(display.T, np.uint16).reshape(_HALD_LEVEL**3, _HALD_LEVEL**3, 3)


def _to_xyz(chromaticities: tuple[tuple[float, float], ...]) -> _Values:
    """The matrix from linear RGB to CIE XYZ."""
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in chromaticities], np.float64).T
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])


def _hlg_to_nits(signal: _Values, luminance: _Values) -> _Values:
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, upper)
    return cast(_Values, _PEAK * (luminance @ scene) ** 0.2 * scene)


def _pq_to_nits(signal: _Values) -> _Values:
    root = signal ** (1 / _M2)
    return 10_000 * (np.maximum(root - _C1, 0) / (_C2 - _C3 * root)) ** (1 / _M1)


def _nits_to_pq(nits: _Values) -> _Values:
    power = (nits / 10_000) ** _M1
    return ((_C1 + _C2 * power) / (1 + _C3 * power)) ** _M2


def _eetf(nits: _Values) -> _Values:
    """BT.2390's EETF: no change below a knee, then a spline that brings the peak down to white."""
    white, peak = _nits_to_pq(np.array([_WHITE, _PEAK]))
    knee, signal = 1.5 * white - 0.5 * peak, _nits_to_pq(nits)
    headroom = np.maximum(peak - signal, 0) / (peak - knee)
    return _pq_to_nits(np.where(signal < knee, signal, white - (white - knee) * headroom**3))
