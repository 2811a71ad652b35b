# ppo on senet, sized for one large GPU. It is not tuned.
game: senet
train:
  device: cuda
  precision: bfloat16
  hidden: [256, 256]
  steps: 1_000_000_000
  games: 16_384
  epochs: 1
  minibatch: 32_768
  optimiser: muon
  learning_rate: 0.003
  gae_lambda: 0.6
  entropy: 0.01
  adam_beta1: 0.9
  advantage_scale: latest
evaluation:
  deals: 4000
  curve_points: 4
  curve_deals: 250
  snapshot_deals: 0
