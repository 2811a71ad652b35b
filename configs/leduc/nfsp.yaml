# NFSP on OpenSpiel's Leduc poker, in about two minutes on one core.
game:
  name: openspiel
  options: {game: leduc_poker}
seed: 0
train:
  algorithm: nfsp
  steps: 9_000_000
  learning_rate: 5e-3
  games: 1024
  hidden: [64, 64]
  minibatch: 1024
  reservoir: 500_000
evaluation:
  opponents: [random]
  exploitability: true
  snapshot_deals: 0
