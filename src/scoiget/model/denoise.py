"""Running the network: where, and its second phase of training, on the section itself."""

import copy
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from scoiget.errors import InputError
from scoiget.model.graph import Graph
from scoiget.model.network import Inputs, Network, to_inputs
from scoiget.model.readings import Readings
from scoiget.threads import map_threads

logger = logging.getLogger(__name__)

LEARNING_RATE, HELD_OUT_SHARE, PATIENCE = 0.001, 0.2, 1
LEAST_GAIN = 0.002  # in log likelihood for each spot


def choose_device(name: str) -> torch.device:
    """Resolve `auto`, `cpu` or `cuda`. A GPU that is too old for this build of PyTorch, or is full, counts as none."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    try:
        (torch.ones(1, device="cuda") + 1).item()
    except (AssertionError, RuntimeError) as error:  # A build without CUDA raises the first.
        reason = str(error).partition("\n")[0]
        if name == "cuda":
            raise InputError(
                f"--device cuda was asked for, but PyTorch finds no CUDA GPU that it can use ({reason}). "
                "Use --device auto or cpu."
            ) from error
        logger.info("The GPU can't be used (%s), so the network runs on the CPU", reason)
        return torch.device("cpu")
    return torch.device("cuda")


@contextmanager
def one_thread_each() -> Iterator[None]:
    """The network's operations are so short that sharing one out costs time, above all on a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def adapt(network: Network, halves: list[Readings], graph: Graph, *, epochs: int, seed: int) -> Network:
    """A copy trained to predict, from one half of the bins, what the other half reads. It can't copy that target.

    Training stops when the held-out spots no longer gain, and the best weights are kept: the first, if none gain.
    """
    network, device = copy.deepcopy(network), network.error.weight.device
    inputs = [to_inputs(half, graph, device) for half in halves]
    held_out = torch.tensor(np.random.default_rng(seed).random(len(graph.depth)) < HELD_OUT_SHARE).to(device)
    best, best_epoch, best_state = np.inf, 0, network.state_dict()
    parameters = list(network.parameters())
    for epoch in range(epochs + 1):
        losses = map_threads(lambda pair: _measure_surprise(network, *pair), [inputs, inputs[::-1]])
        if (error := torch.stack(losses)[:, held_out].mean().item()) < best - LEAST_GAIN:
            best, best_epoch, best_state = error, epoch, copy.deepcopy(network.state_dict())
        if epoch in (epochs, best_epoch + PATIENCE):
            break
        # Steps of one size, as Adam's first are. Importing torch's optimizers takes longer than all of this.
        gradients = map_threads(lambda loss: torch.autograd.grad(loss[~held_out].mean(), parameters), losses)
        for parameter, first, second in zip(parameters, *gradients, strict=True):
            parameter.data -= LEARNING_RATE * (first + second).sign()
    logger.info("Trained the network on these spots for %d epochs on %s", best_epoch, device)
    network.load_state_dict(best_state)
    return network


def _measure_surprise(network: Network, given: Inputs, hidden: Inputs) -> torch.Tensor:
    """Each spot's negative log likelihood of the hidden readings, under the mixture that the network infers."""
    mean, log_variance, logits = network(given)
    scale = hidden.unit / given.unit
    variance = log_variance.exp() + hidden.variance * scale**2
    misfit = ((hidden.fraction * scale - mean) ** 2 / variance + variance.log()) / 2
    return misfit - (logits.log_softmax(1) + hidden.likelihood).logsumexp(1)
