# MMD on OpenSpiel's Leduc poker, in about two minutes on one core.
game:
  name: openspiel
  options: {game: leduc_poker}
seed: 0
train:
  algorithm: mmd
  steps: 17_000_000
  optimiser: muon
  learning_rate: 5e-3
  games: 8192
  hidden: [64, 64]
  epochs: 1
  minibatch: 2400
  final_entropy: 0.03
evaluation:
  opponents: [random]
  exploitability: true
  snapshot_deals: 0
