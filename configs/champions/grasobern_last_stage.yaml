# The last stage of the Grasobern champion of version 1, with smaller steps. Give it the first stage as train.init.
game:
  name: grasobern
seed: 2
train:
  algorithm: branching
  network: suits:blocks=4
  optimiser: muon
  steps: 20_000_000
  init: champion
  branch_share: 0.4
  branch_stakes: 0.5
  bid_share: 0.02
  final_bid_share: 0.01
  learning_rate: 9e-4
  games: 2048
  minibatch: 2048
  gae_lambda: 0.95
  epsilon: 0.02
  value_coef: 0.2
evaluation:
  opponents: ["champion:version=0"]
  curve_points: 1
  curve_deals: 500
  deals: 1000
  snapshot_deals: 0
