"""The order in which local models serve their callers. A lower number goes first."""

from enum import IntEnum


class Priority(IntEnum):
    SEARCH = 0
    ASK = 1
    LIVE_SCAN = 2
    LIVE_HEAR = 3
    LIVE_READ = 4
    FILE_SCAN = 5
    FILE_HEAR = 6
    FILE_READ = 7
    LIVE_WATCH = 8
    FILE_WATCH = 9
    LIVE_PEOPLE = 10
    LIVE_CAPTION = 11
    FILE_PEOPLE = 12
    FILE_CAPTION = 13
