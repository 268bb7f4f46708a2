"""FACE: finds faces, tracks each through its shot, and makes prints of its best views."""
