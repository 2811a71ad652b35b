# A study: self-play against the latest policy alone, or against a pool of snapshots too.
game:
  name: bauernfangen
train:
  steps: 1_500_000
  learning_rate: 3e-3
  games: 256
  hidden: [64, 64]
  minibatch: 1024
  adam_beta1: 0.9
  advantage_scale: latest
evaluation:
  opponents: [heuristic]
  deals: 4000
  curve_deals: 500
  snapshot_deals: 100
sweep:
  seeds: [0, 1, 2]
  grid:
    train.opponents.pool: [0, 3]
