"""Indexes clips: the stages that analyse them, and the reducer that joins the stages' results."""
