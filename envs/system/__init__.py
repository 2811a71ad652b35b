"""The machine: cores, memory, paths, files and signals."""
