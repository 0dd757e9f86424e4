"""Telling an encoder which parts of a picture matter (LAFTER, section 7.3)."""

from collections.abc import Sequence

import av

from avatar.video.regions import Focus


class Preference:
    """Marks the frames of one video."""

    def mark(self, frame: av.VideoFrame, seconds: float, focus: Sequence[Focus]) -> av.VideoFrame:
        """The frame with its regions."""
        if not focus:
            return frame
        graph = av.filter.Graph()
        shape = f"video_size={frame.width}x{frame.height}:pix_fmt=yuv420p:time_base=1/90000"
        boxes = [":".join(str(max(0, round(n))) for n in each.box) + ":0" for each in focus]
        regions = [graph.add("addroi", each) for each in (*boxes, "0:0:iw:ih:1/5")]
        graph.link_nodes(graph.add("buffer", shape), *regions, graph.add("buffersink")).configure()
        graph.vpush(frame)
        return graph.vpull()
