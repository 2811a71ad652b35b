# Our best Senet learner that needs no table: a long run of TD(λ) over all throws, from scratch.
game:
  name: senet
seed: 0
train:
  algorithm: expected_td
  optimiser: muon
  steps: 17_000_000
  learning_rate: 1.5e-3
  games: 64
  hidden: [384, 128, 64]
  epochs: 1
  minibatch: 1024
  gae_lambda: 0.8
  epsilon: 0.1
evaluation:
  opponents: [heuristic, "champion:version=0"]
  deals: 500
  curve_deals: 50
  grade: true
  snapshot_deals: 0
