# How the reference results are made. For each task:
#   fixed       agents that need no training, whose scores ship too
#   in_tuning   the evaluation of a trial or a finalist
#   evaluation  that of the shipped configs
#   spaces      additions to an algorithm's search space
#   starts      each algorithm's first trial, around which the search looks
# The seconds are those of one core of an AMD EPYC (Zen 5). On a slower one, raise them to match.
tune: {trials: 16, seconds: 70, trial_share: 0.167, finalists: 2, seeds: 2}
tasks:
  leduc:
    game: openspiel:game=leduc_poker
    fixed: [random, cfr]
    in_tuning: {opponents: [], exploitability: true, curve_points: 4}
    evaluation: {exploitability: true, snapshot_deals: 0}
    starts:
      ppo: {optimiser: muon, learning_rate: 3e-3, games: 4096, hidden: [64, 64], epochs: 1, gae_lambda: 1, entropy: 0.2, final_entropy: 0.06, play_temperature: 1, adam_beta1: 0.9, advantage_scale: latest}
      mmd: {optimiser: muon, learning_rate: 5e-3, games: 8192, hidden: [64, 64], epochs: 1, minibatch: 2400, final_entropy: 0.03, adam_beta1: 0.9, advantage_scale: latest}
      # Found in runs of full length. With less `anticipatory` and `replay`, those level off near 0.5.
      nfsp: {learning_rate: 0.015, games: 1024, hidden: [64, 64], minibatch: 700, anticipatory: 0.35, replay: 100_000, epsilon: 0.08, reservoir: 2_000_000}
      # Short trials favour a high `eta`, whose fixed point is far from the equilibrium.
      # With the default `logit_limit`, runs of full length level off near 0.34.
      rnad: {optimiser: muon, learning_rate: 5e-3, schedule: cosine, games: 1200, hidden: [64, 64], minibatch: 2500, eta: 0.11, iterations: 2, logit_limit: 2.5, importance_clip: 1, gae_lambda: 0.5, value_coef: 0.1, adam_beta1: 0.9, advantage_scale: latest}
      deep_cfr: {optimiser: muon, games: 1500, hidden: [64, 64, 64]}
  bauernfangen12:
    game: bauernfangen12
    fixed: [random, heuristic, "champion:version=1,transfer=true"]
    # One exact NashConv takes up to twice as long as a trial, so trials have no curve.
    in_tuning: {opponents: [], exploitability: true, curve_points: 0}
    evaluation: {exploitability: true, curve_points: 2, curve_deals: 4000, snapshot_deals: 0}
    # Greedy play gives its cards away, so the learners of values may mix too.
    spaces:
      dmc: &mixing {train.play_temperature: {low: 0.1, high: 1, log: true}}
      branching: *mixing
    starts:
      ppo: {<<: &suits {network: "suits:width=32,blocks=2", optimiser: muon}, learning_rate: 4e-3, games: 1024, epochs: 1, minibatch: 1024, gae_lambda: 1, entropy: 0.05, final_entropy: 0.01, play_temperature: 1, adam_beta1: 0.9, advantage_scale: latest}
      mmd: {<<: *suits, learning_rate: 4e-3, games: 1024, epochs: 1, minibatch: 1024, entropy: 0.05, final_entropy: 0.01, adam_beta1: 0.9, advantage_scale: latest}
      nfsp: {<<: *suits, learning_rate: 5e-3, games: 1024, minibatch: 1024, anticipatory: 0.2, replay: 50_000}
      rnad: {<<: *suits, learning_rate: 4e-3, games: 1024, minibatch: 1024, eta: 0.1, adam_beta1: 0.9, advantage_scale: latest}
      deep_cfr: {<<: *suits, learning_rate: 4e-3, games: 2000, minibatch: 1024}
      dmc: {<<: *suits, learning_rate: 4e-3, games: 1024, epochs: 1, minibatch: 1024, epsilon: 0.1, value_coef: 0.2, play_temperature: 0.3}
      branching: {<<: *suits, learning_rate: 2e-3, games: 1024, minibatch: 512, epsilon: 0.15, value_coef: 0.1, branch_share: 0.8, play_temperature: 0.3}
  bauernfangen:
    game: bauernfangen
    fixed: [random, heuristic, "champion:version=0,transfer=true"]
    in_tuning: {opponents: [], margin_over: "champion:version=1", deals: 1500, curve_points: 2, curve_deals: 400}
    evaluation: {margin_over: "champion:version=1", deals: 1000, curve_points: 6, curve_deals: 250, snapshot_deals: 0}
    starts:
      ppo: {<<: *suits, learning_rate: 4e-3, games: 96, epochs: 1, minibatch: 1024, final_entropy: 0.01, adam_beta1: 0.9, advantage_scale: latest}
      dmc: {<<: *suits, learning_rate: 4e-3, games: 96, epochs: 1, minibatch: 1024, epsilon: 0.02, value_coef: 0.2}
      branching: {<<: *suits, learning_rate: 6e-3, games: 128, minibatch: 512, epsilon: 0.02, gae_lambda: 0.95, value_coef: 0.1, branch_share: 0.4}
      rnad: {<<: *suits, learning_rate: 4e-3, games: 96, minibatch: 1024, eta: 0.05, gae_lambda: 0.9, play_temperature: 0, adam_beta1: 0.9, advantage_scale: latest}
  grasobern:
    game: grasobern
    fixed: [random, heuristic, "champion:version=0"]
    in_tuning: {opponents: [], margin_over: "champion:version=1", deals: 6000, curve_points: 2, curve_deals: 2000}
    evaluation: {margin_over: "champion:version=1", deals: 6000, curve_points: 6, snapshot_deals: 0}
    starts:
      ppo: {<<: *suits, learning_rate: 4e-3, games: 512, epochs: 1, minibatch: 1024, final_entropy: 0.01, bid_share: 0.25, adam_beta1: 0.9, advantage_scale: latest}
      dmc: {<<: *suits, learning_rate: 4e-3, games: 512, epochs: 1, minibatch: 1024, epsilon: 0.02, value_coef: 0.2, bid_share: 0.15}
      branching: {<<: *suits, learning_rate: 7e-3, games: 1024, minibatch: 512, epsilon: 0.005, gae_lambda: 0.95, value_coef: 0.03, branch_share: 0.4, branch_stakes: 0.6, bid_share: 0.2, final_bid_share: 0.06}
      rnad: {<<: *suits, learning_rate: 4e-3, games: 512, minibatch: 1024, eta: 0.02, gae_lambda: 0.9, bid_share: 0.2, play_temperature: 0, adam_beta1: 0.9, advantage_scale: latest}
  hearts:
    game: hearts
    fixed: [random, heuristic]
    in_tuning: {opponents: [], margin_over: "champion:version=1", deals: 600, curve_points: 2, curve_deals: 200}
    evaluation: {margin_over: "champion:version=1", deals: 1000, curve_points: 6, curve_deals: 250, snapshot_deals: 0}
    starts:
      ppo: {<<: *suits, learning_rate: 4e-3, games: 128, epochs: 1, minibatch: 1024, gae_lambda: 0.8, final_entropy: 0.005, adam_beta1: 0.9, advantage_scale: latest}
      mmd: {<<: *suits, learning_rate: 4e-3, games: 128, epochs: 1, minibatch: 1024, gae_lambda: 0.8, kl_coef: 0.1, entropy: 0.03, play_temperature: 0, adam_beta1: 0.9, advantage_scale: latest}
      dmc: {<<: *suits, learning_rate: 4e-3, games: 128, epochs: 1, minibatch: 1024, epsilon: 0.02, value_coef: 0.2}
      branching: {<<: *suits, learning_rate: 6e-3, games: 128, minibatch: 512, epsilon: 0.02, gae_lambda: 0.9, value_coef: 0.1, branch_share: 0.4}
  senet:
    game: senet
    fixed: [random, heuristic, "champion:version=1"]
    in_tuning: {opponents: [], grade: true, curve_points: 4}
    evaluation: {grade: true, deals: 4000, curve_deals: 250, snapshot_deals: 0}
    starts:
      ppo: {optimiser: muon, learning_rate: 3e-3, games: 64, hidden: [128, 64], epochs: 1, minibatch: 1024, gae_lambda: 0.6, entropy: 0.01, adam_beta1: 0.9, advantage_scale: latest}
      dmc: {optimiser: muon, learning_rate: 2e-3, games: 128, hidden: [64, 64], epochs: 1, epsilon: 0.1}
      td: {optimiser: muon, learning_rate: 2e-3, games: 32, hidden: [128, 64], epochs: 1, minibatch: 1024, gae_lambda: 0.4, epsilon: 0.02}
      expected_td: {optimiser: muon, learning_rate: 3e-3, games: 16, hidden: [128, 64], epochs: 1, minibatch: 512, gae_lambda: 0.8, epsilon: 0.1}
      # Found in runs of full length. The policy is only as good as the values that guide its search.
      alphazero: {optimiser: muon, learning_rate: 4e-3, games: 64, hidden: [128, 64], epochs: 1, minibatch: 1024, simulations: 4, value_scale: 4, value_coef: 64, gae_lambda: 0.77, replay: 50_000, epsilon: 0}
