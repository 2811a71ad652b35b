# alphazero on senet, tuned for a minute or two of one core.
game: senet
train:
  algorithm: alphazero
  hidden: [128, 64]
  steps: 2_700_000
  games: 64
  epochs: 1
  minibatch: 1024
  optimiser: muon
  learning_rate: 0.004
  epsilon: 0
  simulations: 4
  value_scale: 4
  replay: 50_000
  gae_lambda: 0.77
  value_coef: 64
evaluation:
  grade: true
  deals: 4000
  curve_deals: 250
  snapshot_deals: 0
