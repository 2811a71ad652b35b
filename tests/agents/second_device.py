"""Run by test_trainer.py: every learner on a torch device that is not the CPU.

The mock device computes on the CPU, but like CUDA it refuses to mix its tensors with others, and to
hand one to numpy. torch allows one such device in a process, so this is a program of its own.
"""

import contextlib
import sys
from pathlib import Path

from folkzoo.agents.learning import PPO
from folkzoo.experiments import resume, run
from tests.experiments.parts_for_tests import Net
from tests.gpu.mock import NAME, install


class Remembering(PPO):
    """One of its tensors belongs on the device, and the other on the CPU."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.kept = []

    def loss(self, batch):
        self.kept = self.kept or [batch.returns.mean(0), batch.returns.mean(0).cpu()]
        assert [each.device.type for each in self.kept] == [self.config.device, "cpu"]
        return super().loss(batch) + 0 * (batch.returns - self.kept[0]).sum()


KUHN, SENET = "kuhn_poker", "senet:pieces=2"
RUNS = [
    (KUHN, {"magnet": 0.1, "critic_sees_all": True}),
    (KUHN, {"algorithm": "dmc", "optimiser": "muon"}),
    (KUHN, {"algorithm": "branching"}),
    (KUHN, {"algorithm": "imitate", "teacher": "heuristic"}),
    (SENET, {"algorithm": "td"}),
    (SENET, {"algorithm": "expected_td"}),
    (SENET, {"algorithm": "distil", "teacher": "expectimax:depth=1"}),
    (KUHN, {"algorithm": "mmd"}),
    (KUHN, {"algorithm": "rnad"}),
    (KUHN, {"algorithm": "nfsp"}),
    (KUHN, {"algorithm": "deep_cfr"}),
    (SENET, {"algorithm": "alphazero"}),
    (KUHN, {"algorithm": Remembering, "network": Net}),
]


def stop_half_way(share, note):
    if share > 0.5:
        raise KeyboardInterrupt


def main(folder, device):
    for number, (game, train) in enumerate(RUNS):
        train = train | {
            "device": device,
            "steps": 300,
            "games": 16 if game == KUHN else 1,
            "checkpoint_seconds": 0,
        }
        config = {
            "game": game,
            "train": train,
            "evaluation": {"opponents": [], "snapshot_deals": 0},
        }
        with contextlib.suppress(KeyboardInterrupt):
            run(config, folder / str(number), stop_half_way)
        results = resume(folder / str(number))
        assert results["device"] == device and results["steps"] >= 300
        print("resumed", train)


if __name__ == "__main__":
    _registered = sys.argv[2] == NAME and install()  # its kernels last as long as it does
    main(Path(sys.argv[1]), sys.argv[2])
