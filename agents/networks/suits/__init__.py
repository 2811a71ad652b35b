"""The `suits` network for trick games: one set of weights serves all four suits."""

from . import bauernfangen as bauernfangen  # imported for the rules that they register
from . import grasobern as grasobern
from . import hearts as hearts
from . import oh_hell as oh_hell
