"""MR. Video (arXiv 2504.16082): intention analysis, then goal-aware analysis."""
