"""The subcommands of `folkzoo`."""
