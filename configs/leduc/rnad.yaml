# rnad on leduc, tuned for a minute or two of one core.
game: openspiel:game=leduc_poker
train:
  algorithm: rnad
  hidden: [64, 64]
  steps: 22_000_000
  games: 1200
  minibatch: 2500
  optimiser: muon
  learning_rate: 0.005
  schedule: cosine
  adam_beta1: 0.9
  advantage_scale: latest
  eta: 0.11
  iterations: 2
  logit_limit: 2.5
  importance_clip: 1
  gae_lambda: 0.5
  value_coef: 0.1
evaluation:
  exploitability: true
  snapshot_deals: 0
