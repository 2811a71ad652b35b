# nfsp on leduc, tuned for a minute or two of one core.
game: openspiel:game=leduc_poker
train:
  algorithm: nfsp
  hidden: [64, 64]
  steps: 8_800_000
  games: 1024
  minibatch: 700
  learning_rate: 0.015
  epsilon: 0.08
  anticipatory: 0.35
  replay: 100_000
  reservoir: 2_000_000
evaluation:
  exploitability: true
  snapshot_deals: 0
