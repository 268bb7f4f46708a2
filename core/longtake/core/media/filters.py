"""Applies FFmpeg's video filters to single frames."""

import av


def filter_graph(frame: av.VideoFrame, name: str, arguments: str) -> av.filter.Graph:
    """Build an unconfigured FFmpeg graph that applies one filter to frames like `frame`."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add(
        "buffer",
        video_size=f"{frame.width}x{frame.height}",
        pix_fmt=frame.format.name,
        time_base="1/1000",
        colorspace=str(frame.colorspace),
        range=str(frame.color_range),
    )
    graph.link_nodes(source, graph.add(name, arguments), graph.add("buffersink"))
    return graph


def deinterlaced(frame: av.VideoFrame) -> av.VideoFrame:
    """Deinterlace a frame from its first field, so that the result depends on no other frame."""
    graph = filter_graph(frame, "bwdif", "mode=send_frame")
    try:
        graph.configure()
        # bwdif makes its first picture from one field, but only once a second frame has come.
        graph.vpush(frame)
        graph.vpush(frame)
        return graph.vpull()
    except av.ArgumentError:  # It is too few lines high to have fields.
        return frame
