"""SCAN: scores each frame's change, keeps and embeds keyframes, and cuts a stream into scenes."""
