# nfsp on bauernfangen12, tuned for a minute or two of one core.
game: bauernfangen12
train:
  algorithm: nfsp
  network: suits:width=32,blocks=2
  steps: 4_200_000
  games: 1024
  minibatch: 1024
  optimiser: muon
  learning_rate: 0.005
  anticipatory: 0.2
  replay: 50_000
evaluation:
  exploitability: true
  curve_points: 2
  curve_deals: 4000
  snapshot_deals: 0
