# PPO with a moving magnet on Kuhn poker, whose equilibrium needs a mixed policy.
game:
  name: kuhn_poker
seed: 0
train:
  steps: 2_000_000
  learning_rate: 5e-3
  games: 2048
  hidden: [64]
  minibatch: 1024
  gae_lambda: 1.0
  entropy: 0.1
  final_entropy: 0.02
  magnet: 0.5
  magnet_every: 10
  play_temperature: 1
evaluation:
  opponents: [random, cfr]
