# NFSP on twelve-card Bauernfangen, in under five minutes on one core.
game:
  name: bauernfangen12
seed: 0
train:
  algorithm: nfsp
  steps: 11_000_000
  learning_rate: 3e-3
  games: 1024
  hidden: [128, 64]
  minibatch: 1024
  replay: 50_000
evaluation:
  snapshot_deals: 0
