"""What knows nothing of air hockey: errors, files, settings and clocks."""
