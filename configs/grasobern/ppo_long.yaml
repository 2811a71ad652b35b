# PPO self-play on full Grasobern, bids and all, in under ten minutes on two cores.
game:
  name: grasobern
seed: 0
train:
  network: suits:width=32
  optimiser: muon
  steps: 18_000_000
  learning_rate: 4e-3
  games: 512
  epochs: 1
  minibatch: 1024
  final_entropy: 0.01
  # A Mord is seldom won by chance, so it takes many to learn one.
  bid_share: 0.25
  adam_beta1: 0.9
  advantage_scale: latest
