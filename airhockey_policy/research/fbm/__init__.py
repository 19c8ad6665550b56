"""Forward-backward representations with memory (Jeen et al.), scaled down for a CPU."""
