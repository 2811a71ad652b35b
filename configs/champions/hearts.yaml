# The Hearts champion: PPO in self-play, from scratch.
game: hearts
seed: 0
train:
  algorithm: ppo
  network: suits
  steps: 90_000_000
  games: 1024
  epochs: 1
  minibatch: 2048
  optimiser: muon
  learning_rate: 0.003
  gae_lambda: 0.88
  entropy: 0.03
  final_entropy: 0.003
  adam_beta1: 0.9
  advantage_scale: latest
evaluation:
  opponents: [heuristic]
  deals: 5000
  curve_deals: 1000
  snapshot_deals: 0
