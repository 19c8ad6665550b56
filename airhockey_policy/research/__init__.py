"""The papers: teacher, students, the robust models, FB-M, probes and studies."""
