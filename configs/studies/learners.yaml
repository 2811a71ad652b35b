# A study: a learner on full Grasobern, from scratch. Set train.algorithm and train.steps.
game:
  name: grasobern
train:
  algorithm: branching
  network: suits:width=32
  optimiser: muon
  steps: 1_600_000
  learning_rate: 6e-3
  games: 384
  minibatch: 512
  epsilon: 0.02
  value_coef: 0.2
  adam_beta1: 0.9
  advantage_scale: latest
evaluation:
  opponents: [heuristic]
  deals: 4000
  curve_points: 6
  snapshot_deals: 0
sweep:
  seeds: [0, 1, 2]
