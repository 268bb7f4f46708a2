"""Makes an indexed stream longer, with no video and no model."""

from longtake.core.index import Item, Point
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.schema.items import CaptionItem
from longtake.core.schema.scans import Scene
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.progress import read_progress
from longtake.indexer.state.points import progress_point

SCENE_SECONDS = 5


def add_scenes(home, count):
    """Put captioned scenes straight into the index, as the reducer would."""
    (stream,) = Catalog(Archive(home / "archive")).streams()
    index = EmbeddedIndex(home / "index")
    progress, points = read_progress(index, stream.id), []
    end = progress.done.recorded[-1][1]
    for number in range(count):
        start, end = end, end + SCENE_SECONDS
        scene = Scene(start=start, end=end, cut=True, novelty=1)
        caption = CaptionItem(time=start, brief=f"Cloud {number}.", details="", mentions=[])
        for kind, body in (("scene", scene), ("caption", caption)):
            fields = body.model_dump(mode="json")
            points.append(Point(Item(kind, stream.id, scene.id, start, end, end, fields)))
    stages = {each: [(0, end)] for each in ("recorded", "searchable", "in_scenes", "captioned")}
    progress = progress.model_copy(update={"done": progress.done.model_copy(update=stages)})
    index.put([*points, progress_point(stream.id, progress)])
    index.close()
