# deep_cfr on bauernfangen12, tuned for a minute or two of one core.
game: bauernfangen12
train:
  algorithm: deep_cfr
  network: suits:width=32,blocks=2
  steps: 4_800_000
  games: 2000
  minibatch: 1024
  optimiser: muon
  learning_rate: 0.004
evaluation:
  exploitability: true
  curve_points: 2
  curve_deals: 4000
  snapshot_deals: 0
