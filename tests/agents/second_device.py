"""Run by test_trainer.py: every learner on a torch device that is not the CPU.

The mock device computes on the CPU, but like CUDA it refuses to mix its tensors with others, and to
hand one to numpy. torch allows one such device in a process, so this is a program of its own.
"""

import contextlib
import sys
from pathlib import Path

import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from folkzoo.agents.learning import PPO
from folkzoo.experiments import resume, run
from tests.experiments.parts_for_tests import Net

NAME = "mock"
TAKE_CPU_TENSORS = ("copy_", "index", "index_put", "index_put_", "_index_put_impl_")


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, real):
        layout = {"strides": real.stride(), "storage_offset": real.storage_offset()}
        wrapper = cls._make_wrapper_subclass(
            cls, real.shape, dtype=real.dtype, device=f"{NAME}:0", **layout
        )
        wrapper.real_tensor = real
        return wrapper

    def __tensor_flatten__(self):
        return ["real_tensor"], None

    @staticmethod
    def __tensor_unflatten__(parts, *_):
        return OnDevice(parts["real_tensor"])

    def __deepcopy__(self, memo):
        copy = OnDevice(self.real_tensor.clone()).requires_grad_(self.requires_grad)
        copy._is_param = getattr(self, "_is_param", False)
        return copy

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), keywords=None):
        keywords, name = dict(keywords or {}), operator.overloadpacket.__name__
        tensors = [each for each in tree_leaves((arguments, keywords)) if torch.is_tensor(each)]
        strangers = [each for each in tensors if each.ndim and not isinstance(each, cls)]
        if strangers and not (
            name in TAKE_CPU_TENSORS and (name == "copy_" or isinstance(tensors[0], cls))
        ):
            raise RuntimeError(f"{operator} got tensors on two devices")
        goes_home = torch.device(keywords.get("device") or NAME).type == "cpu"
        real_arguments, real_keywords = tree_map_only(
            cls, lambda each: each.real_tensor, (arguments, keywords)
        )
        real_keywords |= {"device": torch.device("cpu")} if "device" in keywords else {}
        result = operator(*real_arguments, **real_keywords)
        if name == "copy_":
            return arguments[0]
        if goes_home or result is None:
            return result
        return return_and_correct_aliasing(
            operator, arguments, keywords, tree_map_only(torch.Tensor, cls, result)
        )


def install():
    _setup_privateuseone_for_python_backend(NAME)
    torch.autograd.set_multithreading_enabled(False)
    library = torch.library.Library("aten", "IMPL", "PrivateUse1")
    library.impl(
        "empty.memory_format",
        lambda size, dtype=None, **_: OnDevice(torch.empty(size, dtype=dtype)),
    )
    library.impl(
        "empty_strided",
        lambda size, stride, dtype=None, **_: OnDevice(
            torch.empty_strided(size, stride, dtype=dtype)
        ),
    )
    return library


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
