# rnad on grasobern, tuned for a minute or two of one core.
game: grasobern
train:
  algorithm: rnad
  network: suits:width=32,blocks=2
  steps: 4_300_000
  games: 512
  minibatch: 1024
  optimiser: muon
  learning_rate: 0.004
  bid_share: 0.2
  play_temperature: 0
  adam_beta1: 0.9
  advantage_scale: latest
  eta: 0.02
  gae_lambda: 0.9
evaluation:
  margin_over: champion:version=1
  deals: 6000
  curve_points: 6
  snapshot_deals: 0
