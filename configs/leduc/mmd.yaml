# MMD on OpenSpiel's Leduc poker, in under two minutes on one core.
game:
  name: openspiel
  options: {game: leduc_poker}
seed: 0
train:
  algorithm: mmd
  steps: 16_000_000
  optimiser: muon
  learning_rate: 4e-3
  games: 1024
  hidden: [64, 64]
  epochs: 1
  minibatch: 2500
evaluation:
  opponents: [random]
  exploitability: true
  snapshot_deals: 0
