# Learn Grasobern's normal game by self-play, in a minute or two on two cores.
game:
  name: grasobern
  options:
    knocking: false
    contracts: false
seed: 0
train:
  steps: 4_000_000
  learning_rate: 2e-3
  games: 1024
