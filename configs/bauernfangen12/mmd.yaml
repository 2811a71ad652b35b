# MMD on twelve-card Bauernfangen, in under five minutes on one core.
game:
  name: bauernfangen12
seed: 0
train:
  algorithm: mmd
  steps: 9_000_000
  optimiser: muon
  learning_rate: 4e-3
  games: 4096
  hidden: [128, 64]
  epochs: 1
  entropy: 0.1
evaluation:
  snapshot_deals: 0
