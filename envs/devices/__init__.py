"""Games on a torch device: arrays there, and kernels that run there."""
