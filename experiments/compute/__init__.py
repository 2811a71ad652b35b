"""Where tasks run: here, in local processes, or on Ray."""
