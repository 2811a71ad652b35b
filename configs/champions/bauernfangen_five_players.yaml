# The five-player Bauernfangen champion of version 1, from that for four.
game:
  name: bauernfangen
  options: {players: 5}
seed: 0
train:
  algorithm: branching
  network: suits
  optimiser: muon
  steps: 3_000_000
  init: champion:transfer=true
  learning_rate: 1.5e-3
  games: 256
  minibatch: 1024
  gae_lambda: 0.95
  epsilon: 0.02
  value_coef: 0.2
evaluation:
  opponents: [heuristic]
  deals: 1000
  curve_deals: 200
  snapshot_deals: 0
