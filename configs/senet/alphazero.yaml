# AlphaZero on five-piece Senet, in under ten minutes on one core.
game:
  name: senet
seed: 0
train:
  algorithm: alphazero
  steps: 9_000_000
  hidden: [128, 64]
evaluation:
  opponents: [heuristic]
  curve_deals: 200
  grade: true
  snapshot_deals: 0
