# The champion of Bavarian Bauernfangen of version 1, from that of Grasobern.
game:
  name: bavarian_bauernfangen
seed: 0
train:
  algorithm: branching
  network: suits:blocks=4
  optimiser: muon
  steps: 2_000_000
  init: champion:transfer=true
  bid_share: 0.02
  learning_rate: 3e-4
  games: 1024
  minibatch: 1024
  gae_lambda: 0.95
  epsilon: 0.02
  value_coef: 0.2
evaluation:
  opponents: [heuristic]
  curve_points: 1
  deals: 5000
  snapshot_deals: 0
