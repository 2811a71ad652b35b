# ppo on hearts, sized for one large GPU. It is not tuned.
game: hearts
train:
  device: cuda
  precision: bfloat16
  network: suits:width=128,blocks=4
  steps: 700_000_000
  games: 16_384
  epochs: 1
  minibatch: 32_768
  optimiser: muon
  learning_rate: 0.003
  gae_lambda: 0.88
  entropy: 0.03
  final_entropy: 0.003
  adam_beta1: 0.9
  advantage_scale: latest
evaluation:
  margin_over: champion
  deals: 2000
  curve_points: 4
  curve_deals: 250
  snapshot_deals: 0
