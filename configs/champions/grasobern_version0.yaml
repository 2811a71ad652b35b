# The Grasobern champion of version 0: a warm start from the heuristic, then PPO with rehearsed contracts.
game:
  name: grasobern
seed: 0
train:
  steps: 70_000_000
  teacher: heuristic
  warm_start_steps: 6_000_000
  learning_rate: 1.2e-3
  games: 2048
  hidden: [256, 128]
  epochs: 1
  minibatch: 1024
  gae_lambda: 0.8
  entropy: 0.03
  final_entropy: 0.01
  adam_beta1: 0.9
  advantage_scale: latest
evaluation:
  curve_deals: 4000
