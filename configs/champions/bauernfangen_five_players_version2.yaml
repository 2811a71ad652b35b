# The five-player Bauernfangen champion of version 2, from that for four.
game:
  name: bauernfangen
  options: {players: 5}
seed: 0
train:
  algorithm: mmd
  network: suits:blocks=4,history=true
  optimiser: muon
  # Set float32 on a CPU that has no instructions for this, since it is slow there.
  precision: bfloat16
  steps: 36_000_000
  init: champion:version=2,transfer=true
  learning_rate: 1.5e-3
  games: 512
  minibatch: 4096
  epochs: 1
  gae_lambda: 0.5
  kl_coef: 0.1
  entropy: 0.01
  final_entropy: 0.004
  play_temperature: 0.1
evaluation:
  opponents: [heuristic]
  margin_over: champion:version=1
  deals: 4000
  curve_points: 1
  curve_deals: 200
  snapshot_deals: 0
