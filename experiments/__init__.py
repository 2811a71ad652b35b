"""Config-driven experiments, the arena, reports and the command line."""
