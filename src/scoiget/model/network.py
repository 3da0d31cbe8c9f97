"""The graph attention network that turns the spots' noisy readings into their fractions and clones.

It is the encoder of an autoencoder whose decoder is the mixture model. Its first layers attend to neighbors by
distance and likeness of expression; the later ones also by likeness of the copy number inferred so far. It treats all
clones alike, so one set of weights serves any tumor. `scripts/fit_network.py` trains it on simulated sections.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from scoiget.model.graph import Graph
from scoiget.model.readings import Estimate, Readings

WEIGHTS = Path(__file__).parent / "data" / "network.npz"
LAYERS, HEADS, WIDTH = 4, 4, 16


@dataclass(frozen=True)
class Inputs:
    """Readings and their graph as tensors. `unit` is the fraction that the network sees as 1."""

    unit: float
    features: Tensor
    fraction: Tensor
    variance: Tensor
    likelihood: Tensor
    nearest: Tensor
    edges: Tensor  # kinds x neighbors x spots


def to_inputs(readings: Readings, graph: Graph, device: torch.device) -> Inputs:
    unit = max(float(np.quantile(readings.expected, 0.99)), 0.05)
    fraction, variance = (readings.fraction / unit).clip(-3, 4), readings.variance / unit**2 + 1e-4
    by_expression, expected = readings.by_expression / unit, readings.expected / unit
    weights = 1 / (variance + np.median(variance)) ** 2
    # How well each prediction works in this section.
    misses = [np.average((fraction - guess) ** 2 - variance, weights=weights) for guess in (by_expression, expected)]
    features = [by_expression, expected, np.log(variance) / 4, np.log(graph.depth / np.median(graph.depth)) / 2]
    features += [np.full(len(fraction), 3 * np.sqrt(max(miss, 0))) for miss in misses]

    def load(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values.astype(np.float32 if values.dtype.kind == "f" else int, order="C")).to(device)

    parts = np.column_stack(features), fraction, variance, readings.likelihood.clip(-12)
    return Inputs(unit, *map(load, (*parts, graph.nearest, graph.edges.T)))


class Layer(nn.Module):
    """Attends to the neighbors, then gives a prior for the spot's fraction and clone."""

    def __init__(self) -> None:
        super().__init__()
        self.receiver, self.sender, self.edge = nn.Linear(WIDTH, HEADS), nn.Linear(WIDTH, HEADS), nn.Linear(4, HEADS)
        self.sharpness = nn.Linear(WIDTH, HEADS)
        pooled = HEADS * (WIDTH // 2 + 3)
        self.update = nn.Sequential(nn.Linear(WIDTH + pooled + 3, 2 * WIDTH), nn.SiLU(), nn.Linear(2 * WIDTH, WIDTH))
        self.prior = nn.Linear(WIDTH, 3 + 3 * HEADS)

    def forward(self, state: Tensor, mean: Tensor, logits: Tensor, given: Inputs) -> tuple[Tensor, ...]:
        membership, n_clones = logits.T.softmax(0).T, logits.shape[1]
        vote = membership * mean.clamp(0, 1)[:, None]
        sent = [vote, given.likelihood.clamp(min=-4), mean[:, None], given.fraction[:, None], state[:, : WIDTH // 2]]
        received = torch.cat(sent, 1).index_select(0, given.nearest.ravel()).view(*given.nearest.shape, -1)
        attention = self.attend(state, mean, membership, vote, given).permute(2, 0, 1).contiguous()
        votes, likelihood, rest = (attention @ received).split([n_clones, n_clones, WIDTH // 2 + 2], 2)
        agreement = (votes * membership[:, None]).sum(2)
        own = torch.stack([mean, given.fraction, membership.amax(1)], 1)
        state = state + self.update(torch.cat([state, rest.flatten(1), agreement, own], 1))

        shift, spread, trust, blend, by_vote, by_likelihood = self.prior(state).split([1, 1, 1, HEADS, HEADS, HEADS], 1)
        prior = mean + 0.3 * shift[:, 0] + (0.3 * blend * (rest[..., 0] - mean[:, None])).sum(1)
        spread = (spread[:, 0] - 4).clamp(-10, 2).exp()
        gain = spread / (spread + given.variance)
        pull = (1 + by_vote[..., None]) * votes + 0.3 * (1 + by_likelihood[..., None]) * likelihood
        logits = trust.sigmoid() * given.likelihood + pull.sum(1)
        return state, prior + gain * (given.fraction - prior), logits

    def attend(self, state: Tensor, mean: Tensor, membership: Tensor, vote: Tensor, given: Inputs) -> Tensor:
        """Heads x neighbors x spots. With the spots last, every operation runs along long rows."""
        sent = torch.cat([self.sender(state).T, mean[None], vote.T])
        heard = sent.index_select(1, given.nearest.T.ravel()).view(-1, *given.nearest.T.shape)
        offers, means, votes = heard.split([HEADS, 1, vote.shape[1]])
        kinship = (votes * membership.T.contiguous()[:, None]).sum(0, keepdim=True)
        features = torch.cat([given.edges, 3 * (means - mean).abs(), kinship])
        edges = torch.addmm(self.edge.bias[:, None], self.edge.weight, features.flatten(1)).view(offers.shape)
        sharpness, own = (layer(state).T.contiguous()[:, None] for layer in (self.sharpness, self.receiver))
        return nn.functional.leaky_relu(torch.addcmul(offers, edges, 1 + sharpness) + own, 0.3).softmax(1)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.error = nn.Linear(6, WIDTH), nn.Linear(WIDTH, 1)
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))

    def forward(self, given: Inputs) -> tuple[Tensor, Tensor, Tensor]:
        """The fraction's mean and log variance, in `given.unit`, and the clones' logits."""
        state, mean, logits = self.embed(given.features), given.features[:, 1], given.likelihood
        for layer in self.layers:
            state, mean, logits = layer(state, mean, logits, given)
        return mean, (self.error(state)[:, 0] - 4).clamp(-9, 1), logits

    @torch.no_grad()
    def estimate(self, readings: Readings, graph: Graph) -> Estimate:
        given = to_inputs(readings, graph, self.error.weight.device)
        mean, log_variance, logits = self(given)
        parts = mean * given.unit, (log_variance / 2).exp() * given.unit, logits.softmax(1)
        return Estimate(*(part.cpu().numpy().astype(float) for part in parts))


def load_network(device: torch.device) -> Network:
    with torch.random.fork_rng(devices=[]), np.load(WEIGHTS) as stored:
        network = Network()
        network.load_state_dict({name: torch.from_numpy(values) for name, values in stored.items()})
    return network.to(device)
