# The Bauernfangen champion of version 2: a mixed policy by MMD, from scratch.
game:
  name: bauernfangen
seed: 0
train:
  algorithm: mmd
  network: suits:blocks=4,history=true
  optimiser: muon
  # Set float32 on a CPU that has no instructions for this, since it is slow there.
  precision: bfloat16
  steps: 300_000_000
  learning_rate: 3e-3
  games: 1024
  minibatch: 4096
  epochs: 1
  gae_lambda: 0.5
  kl_coef: 0.1
  entropy: 0.025
  final_entropy: 0.004
  # It gives little away even at so low a temperature, and makes fewer slips.
  play_temperature: 0.1
evaluation:
  opponents: [heuristic]
  margin_over: champion:version=1
  deals: 4000
  curve_points: 6
  curve_deals: 1000
  snapshot_deals: 0
