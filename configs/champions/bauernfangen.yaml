# The Bauernfangen champion of version 1: branching from scratch.
game:
  name: bauernfangen
seed: 0
train:
  algorithm: branching
  network: suits
  optimiser: muon
  steps: 12_000_000
  learning_rate: 3e-3
  games: 256
  minibatch: 1024
  gae_lambda: 0.95
  epsilon: 0.02
  value_coef: 0.2
evaluation:
  opponents: [heuristic, "champion:version=0,transfer=true"]
  deals: 2000
  curve_deals: 200
  snapshot_deals: 0
