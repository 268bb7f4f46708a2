"""Reads and writes stored data, and decides the key under which each thing is stored."""
