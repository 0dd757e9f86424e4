"""Clips as phones and camcorders save them, made by FFmpeg."""

import cv2
import numpy as np

from programs import ffmpeg

HDR = ("arib-std-b67", "smpte2084")


def in_colours(path, picture, transfer, primaries="bt2020", white=203):
    """Three 10-bit frames of an ordinary picture, whose white is at so many nits."""
    cv2.imwrite(str(still := path.with_suffix(".png")), picture)
    change = f"zscale=tin=709:pin=709:t={transfer}:p={primaries}:m=2020_ncl:r=tv:npl={white}"
    tags = ("-color_trc", transfer, "-color_primaries", primaries, "-colorspace", "bt2020nc")
    filters = f"format=gbrp16le,{change},format=yuv420p10le"
    ffmpeg("-loop", 1, "-i", still, "-frames:v", 3, "-vf", filters, *tags, "-crf", 5, path)
    return path


def interlaced(path, order, codec="libx264", height=64):
    """Ten frames of a bar that moves 8 pixels a field; with no field `order`, progressive ones."""
    bar = f"color=s=192x{height}:r=50:d=0.4,geq=lum='16+219*between(X-8*N,4,23)':cb=128:cr=128"
    scan = (f"interlace={order}:lowpass=0", "-flags", "+ildct+ilme") if order else ("framestep=2",)
    top = ("-top", int(order == "tff")) if order else ()
    quality = ("-crf", 5) if codec == "libx264" else ("-q:v", 1)
    ffmpeg("-f", "lavfi", "-i", bar, "-vf", *scan, *top, "-c:v", codec, *quality, path)
    return path


def combing(picture):
    """How much neighbouring rows differ."""
    return np.abs(np.diff(picture.astype(int), axis=0)).mean()
