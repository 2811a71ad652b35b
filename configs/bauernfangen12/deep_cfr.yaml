# Deep CFR on twelve-card Bauernfangen, in under five minutes on one core.
game:
  name: bauernfangen12
seed: 0
train:
  algorithm: deep_cfr
  steps: 6_000_000
  learning_rate: 4e-3
  games: 3000
  hidden: [128, 64]
  epochs: 2
  minibatch: 1024
evaluation:
  snapshot_deals: 0
