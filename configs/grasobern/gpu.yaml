# ppo on grasobern, sized for one large GPU. It is not tuned.
game: grasobern
train:
  device: cuda
  precision: bfloat16
  network: suits:width=128,blocks=4
  steps: 700_000_000
  games: 32_768
  epochs: 1
  minibatch: 32_768
  optimiser: muon
  learning_rate: 0.003
  entropy: 0.05
  final_entropy: 0.005
  bid_share: 0.15
  final_bid_share: 0.01
  adam_beta1: 0.9
  advantage_scale: latest
evaluation:
  margin_over: champion:version=1
  deals: 6000
  curve_points: 4
  snapshot_deals: 0
