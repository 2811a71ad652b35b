"""The folkzoo benchmark: scoring an agent on a task, and making the reference results."""
