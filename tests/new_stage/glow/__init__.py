"""GLOW, a made-up stage that measures how bright the picture is."""
