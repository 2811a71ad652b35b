"""How the open-card solver prunes Bauernfangen."""

from folkzoo.envs.bauernfangen import State, is_catching, worth

from .pruning import gain_range, key_between_tricks, position_key


@position_key.register
def _key(state: State) -> int:
    return key_between_tricks(state, int(is_catching(state)))


@gain_range.register
def _range(state: State, seat: int) -> tuple[int, int]:
    loose = worth(~state.gone | state.trick)
    return (0, loose) if is_catching(state) else (-loose, 0)
