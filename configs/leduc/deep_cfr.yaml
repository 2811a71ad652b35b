# deep_cfr on leduc, tuned for a minute or two of one core.
game: openspiel:game=leduc_poker
train:
  algorithm: deep_cfr
  hidden: [64, 64, 64]
  steps: 7_400_000
  games: 1500
  optimiser: muon
evaluation:
  exploitability: true
  snapshot_deals: 0
