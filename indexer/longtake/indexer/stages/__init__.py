"""The stages. Each folder has the function that runs a job, and the joining of its results."""
