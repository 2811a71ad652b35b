# alphazero on senet, tuned for about two minutes of one core.
game: senet
train:
  algorithm: alphazero
  hidden: [128, 64]
  steps: 4_000_000
  games: 41
  minibatch: 460
  optimiser: muon
  learning_rate: 0.0031
  epsilon: 0
  simulations: 4
  value_scale: 0.87
  replay: 59_000
evaluation:
  grade: true
  deals: 4000
  curve_deals: 250
  snapshot_deals: 0
