# rnad on bauernfangen12, tuned for a minute or two of one core.
game: bauernfangen12
train:
  algorithm: rnad
  network: suits:width=32,blocks=2
  steps: 5_000_000
  games: 400
  minibatch: 530
  optimiser: muon
  learning_rate: 0.0034
  adam_beta1: 0.9
  advantage_scale: latest
  eta: 0.039
  iterations: 11
  gae_lambda: 0.79
evaluation:
  exploitability: true
  curve_points: 2
  curve_deals: 4000
  snapshot_deals: 0
