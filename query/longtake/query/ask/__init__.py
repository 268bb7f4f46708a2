"""Answers questions: the strategies, and the steps that they share."""
