# R-NaD on OpenSpiel's Leduc poker, in about two minutes on one core.
game:
  name: openspiel
  options: {game: leduc_poker}
seed: 0
train:
  algorithm: rnad
  steps: 13_000_000
  optimiser: muon
  learning_rate: 3e-3
  games: 4096
  hidden: [64, 64]
  minibatch: 2500
evaluation:
  opponents: [random]
  exploitability: true
  snapshot_deals: 0
