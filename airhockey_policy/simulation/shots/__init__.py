"""Shots to serve: the paper's, wild ones, loose pucks, CSV files and recordings."""
