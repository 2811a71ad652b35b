# The Bauernfangen champion of version 0: PPO self-play from scratch.
game:
  name: bauernfangen
seed: 0
train:
  steps: 40_000_000
  learning_rate: 1.5e-3
  games: 512
  hidden: [256, 128]
  epochs: 1
  minibatch: 1024
  gae_lambda: 0.8
  entropy: 0.05
  final_entropy: 0.01
  adam_beta1: 0.9
  advantage_scale: latest
