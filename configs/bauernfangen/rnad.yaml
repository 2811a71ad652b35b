# rnad on bauernfangen, tuned for a minute or two of one core.
game: bauernfangen
train:
  algorithm: rnad
  network: suits:width=32,blocks=2
  steps: 6_000_000
  games: 96
  minibatch: 1024
  optimiser: muon
  learning_rate: 0.004
  play_temperature: 0
  adam_beta1: 0.9
  advantage_scale: latest
  eta: 0.05
  gae_lambda: 0.9
evaluation:
  margin_over: champion:version=1
  deals: 1000
  curve_points: 6
  curve_deals: 250
  snapshot_deals: 0
