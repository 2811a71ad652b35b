# The Grasobern champion of version 2: it imitates version 1, and then learns a mixed policy by MMD.
game:
  name: grasobern
seed: 0
train:
  algorithm: mmd
  network: suits:blocks=4,history=true
  optimiser: muon
  steps: 340_000_000
  teacher: champion:version=1
  warm_start_steps: 4_000_000
  bid_share: 0.02
  learning_rate: 1.8e-3
  games: 4096
  minibatch: 4096
  epochs: 1
  gae_lambda: 0.6
  kl_coef: 0.1
  entropy: 0.025
  final_entropy: 0.006
  play_temperature: 0.2
evaluation:
  opponents: [heuristic]
  margin_over: champion:version=1
  deals: 4000
  curve_points: 8
  curve_deals: 4000
  snapshot_deals: 0
