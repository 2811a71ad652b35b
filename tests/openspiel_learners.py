"""OpenSpiel's own Deep CFR and NFSP on Leduc poker for a fixed time, for docs/results.md.

python -m tests.openspiel_learners NAME SECONDS. The settings are those of OpenSpiel's examples.
"""

import sys
import time
from functools import partial

import pyspiel
import torch
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms import exploitability
from open_spiel.python.pytorch import deep_cfr, nfsp

GAME = pyspiel.load_game("leduc_poker")


def train_deep_cfr(has_time):
    solver = deep_cfr.DeepCFRSolver(
        GAME,
        policy_network_layers=(64,),
        advantage_network_layers=(64,),
        num_iterations=1,
        num_traversals=375,
        learning_rate=1e-3,
        batch_size_advantage=256,
        batch_size_strategy=256,
        policy_network_train_steps=1,
        advantage_network_train_steps=375,
    )
    while has_time():
        solver.solve()
    solver._num_iterations, solver._policy_network_train_steps = 0, 2500
    solver.solve()  # the average policy, whose time is not counted
    return solver.action_probabilities


def train_nfsp(has_time, **settings):
    env = rl_environment.Environment(GAME)
    sizes = GAME.information_state_tensor_size(), GAME.num_distinct_actions(), [128], 2_000_000
    settings |= {"replay_buffer_capacity": 200_000, "epsilon_start": 0.06, "epsilon_end": 0.001}
    agents = [nfsp.NFSP(seat, *sizes, 0.1, **settings) for seat in range(2)]
    while has_time():
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.observations["current_player"]].step(step).action])
        for agent in agents:
            agent.step(step)

    def average_policy(state):
        seat, legal = state.current_player(), state.legal_actions()
        seen = {"info_state": [state.information_state_tensor()] * 2, "legal_actions": [legal] * 2}
        step = rl_environment.TimeStep(seen | {"current_player": seat}, None, None, None)
        with agents[seat].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            chances = agents[seat].step(step, is_evaluation=True).probs
        return {action: chances[action] for action in legal}

    return average_policy


LEARNERS = {
    "deep_cfr": train_deep_cfr,
    "nfsp": partial(train_nfsp, update_target_network_every=19_200),
    "nfsp_adam": partial(train_nfsp, optimizer_str="adam", update_target_network_every=1000),
}

if __name__ == "__main__":
    torch.set_num_threads(1)
    deadline = time.process_time() + float(sys.argv[2])
    learned = LEARNERS[sys.argv[1]](lambda: time.process_time() < deadline)
    print(exploitability.nash_conv(GAME, policy.tabular_policy_from_callable(GAME, learned)))
