"""How training fails. Importing this does not import torch."""

from folkzoo.envs import InputError


class DivergedError(InputError):
    """Training produced a NaN or an infinity."""
