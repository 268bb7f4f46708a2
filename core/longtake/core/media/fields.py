"""Deinterlacing, one frame at a time, so that the result does not depend on its neighbours."""

import av

from longtake.core.media.filters import filter_graph


def deinterlaced(frame: av.VideoFrame) -> av.VideoFrame:
    """Rebuild a whole picture from the field that is shown first."""
    graph = filter_graph(frame, "bwdif", "mode=send_frame")
    try:
        graph.configure()
        # bwdif makes its first picture from one field, but only once a second frame has come.
        graph.vpush(frame)
        graph.vpush(frame)
        return graph.vpull()
    except av.ArgumentError:  # It is too few lines high to have fields.
        return frame
