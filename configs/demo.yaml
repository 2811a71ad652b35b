# Learn the whole of Grasobern by self-play, bids and all, in about a minute on two cores.
game:
  name: grasobern
seed: 0
train:
  algorithm: branching
  network: suits:width=32
  optimiser: muon
  steps: 900_000
  learning_rate: 7e-3
  games: 1024
  minibatch: 512
  epsilon: 0.005
  gae_lambda: 0.95
  branch_share: 0.4
  # In so short a run most is gained in the normal game, whose stakes are the lowest.
  branch_stakes: 0.4
  bid_share: 0.2
  final_bid_share: 0.06
  value_coef: 0.03
evaluation:
  opponents: [random, heuristic]
  deals: 20_000
  curve_deals: 500
  snapshot_deals: 0
