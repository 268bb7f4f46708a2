"""The library's people: links sightings of faces and voices, names them, and applies edits."""
