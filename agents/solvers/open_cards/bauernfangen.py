"""How the open-card solver prunes Bauernfangen."""

from folkzoo.envs.bauernfangen import rules as bauernfangen

from .pruning import (
    gain_range,
    key_between_tricks,
    position_key,
)


@position_key.register
def _key(state: bauernfangen.State) -> int:
    return key_between_tricks(state, int(bauernfangen.is_catching(state)))


@gain_range.register
def _range(state: bauernfangen.State, seat: int) -> tuple[int, int]:
    loose = bauernfangen.worth(~state.gone | state.trick)
    return (0, loose) if bauernfangen.is_catching(state) else (-loose, 0)
