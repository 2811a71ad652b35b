# The first stage of the Grasobern champion of version 1: branching from scratch.
game:
  name: grasobern
seed: 0
train:
  algorithm: branching
  network: suits:blocks=4
  optimiser: muon
  steps: 36_000_000
  learning_rate: 3e-3
  games: 1024
  minibatch: 1024
  gae_lambda: 0.95
  epsilon: 0.02
  value_coef: 0.2
evaluation:
  opponents: [heuristic, "champion:version=0"]
  curve_deals: 2000
  snapshot_deals: 0
