"""`folkzoo bench`: our speed and the peers', measured in one run."""
