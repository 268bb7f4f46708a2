"""CAPTION: has a vision model describe each scene, and list its characters and objects."""
