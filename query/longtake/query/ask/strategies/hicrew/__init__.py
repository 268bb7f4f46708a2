"""HiCrew: a hybrid tree of frames, question-aware captions, and a planned crew of agents."""
