# Deep CFR on OpenSpiel's Leduc poker, in under two minutes on one core.
game:
  name: openspiel
  options: {game: leduc_poker}
seed: 0
train:
  algorithm: deep_cfr
  steps: 2_200_000
  optimiser: muon
  games: 1500
  hidden: [64, 64, 64]
evaluation:
  opponents: [random]
  exploitability: true
  snapshot_deals: 0
