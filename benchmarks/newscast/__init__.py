"""An hour of talk-heavy television: its builder, its labels and their scorer."""
