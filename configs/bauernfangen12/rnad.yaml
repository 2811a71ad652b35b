# R-NaD on twelve-card Bauernfangen, in under five minutes on one core.
game:
  name: bauernfangen12
seed: 0
train:
  algorithm: rnad
  steps: 9_000_000
  optimiser: muon
  learning_rate: 4e-3
  games: 1024
  hidden: [128, 64]
evaluation:
  snapshot_deals: 0
