"""The paper's experiments as a graph of resumable jobs, and their report."""
