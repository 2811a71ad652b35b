"""The ways to play a game: one position at a time, in batches, or from a transcript."""
