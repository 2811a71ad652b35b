"""The contract suite that `folkzoo check-game` runs on any game."""
