"""Learning by self-play. Only this package imports torch."""
