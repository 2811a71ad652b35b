# A study: PPO's entropy bonus in a game of hidden cards.
game:
  name: bauernfangen
train:
  steps: 1_000_000
  learning_rate: 3e-3
  games: 256
  hidden: [64, 64]
  minibatch: 1024
  adam_beta1: 0.9
  advantage_scale: latest
evaluation:
  opponents: [heuristic]
  deals: 4000
  curve_deals: 200
  snapshot_deals: 0
sweep:
  seeds: [0, 1, 2]
  grid:
    train.entropy: [0.01, 0.05, 0.1, 0.2]
