# nfsp on leduc, tuned for about two minutes of one core.
game: openspiel:game=leduc_poker
train:
  algorithm: nfsp
  hidden: [64, 64]
  steps: 14_000_000
  games: 1800
  minibatch: 610
  learning_rate: 0.0169
  epsilon: 0.072
  anticipatory: 0.55
  replay: 65_000
  reservoir: 500_000
evaluation:
  exploitability: true
  snapshot_deals: 0
