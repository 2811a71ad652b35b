# The champion of Senet's `late` rules: TD(λ), from that of the default rules.
game:
  name: senet
  options: {ruleset: late}
seed: 0
train:
  algorithm: td
  init: champion:transfer=true
  steps: 3_000_000
  learning_rate: 2e-4
  games: 128
  hidden: [384, 128, 64]
  epochs: 1
  minibatch: 1024
  gae_lambda: 0.2
  epsilon: 0.03
evaluation:
  opponents: [heuristic]
  deals: 500
  curve_points: 3
  curve_deals: 100
  snapshot_deals: 0
