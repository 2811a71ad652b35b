# nfsp on leduc, tuned for a minute or two of one core.
game: openspiel:game=leduc_poker
train:
  algorithm: nfsp
  hidden: [64, 64]
  steps: 11_000_000
  games: 1024
  minibatch: 700
  learning_rate: 0.015
  epsilon: 0.15
  anticipatory: 0.15
  replay: 35_000
  reservoir: 2_000_000
evaluation:
  exploitability: true
  snapshot_deals: 0
