# PPO with a moving magnet on Kuhn poker, whose equilibrium needs a mixed policy.
game:
  name: kuhn_poker
seed: 0
train:
  steps: 2_000_000
  learning_rate: 5e-3
  games: 1024
  hidden: [64]
  epochs: 1
  gae_lambda: 1.0
  entropy: 0.05
  final_entropy: 0.005
  magnet: 0.3
  # The policy must settle before the magnet moves, or the two circle round the equilibrium.
  magnet_every: 60
  play_temperature: 1
evaluation:
  opponents: [random, cfr]
