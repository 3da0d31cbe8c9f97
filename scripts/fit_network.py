"""Train the graph network on simulated sections, whose true fractions and clones it never sees as input.

    fit_network.py [STEPS]

No real data is used. A section is simulated as the network meets it: each spot's least-squares fraction under each
clone's profile. Depth, noise, borders, spill, mingling and what expression reveals all vary widely between sections.
"""

import sys

import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from scoiget.model.graph import link_spots
from scoiget.model.network import WEIGHTS, Network, to_inputs
from scoiget.model.readings import read_spots

SIDE, N_SECTIONS, N_TRIAL = 30, 1500, 60
CPU = torch.device("cpu")


def simulate_section(rng: np.random.Generator) -> tuple:
    n_spots = SIDE**2

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def field(width: float) -> np.ndarray:
        values = gaussian_filter(rng.normal(size=(SIDE, SIDE)), width).ravel()
        return (values - values.mean()) / values.std()

    row, column = np.divmod(np.arange(n_spots), SIDE)
    xy = np.column_stack([column + row % 2 / 2, row * 0.866] if rng.random() < 0.6 else [column, row]).astype(float)

    def disk() -> np.ndarray:
        return np.linalg.norm(xy - xy[rng.integers(n_spots)], axis=1) < rng.uniform(1.5, 7)

    score = field(between(1, 6)) + between(0.03, 0.7) * field(0.6) + rng.uniform(-1.2, 1.5) + 3 * (rng.random() < 0.15)
    fraction = (score / between(0.1, 2.5)).clip(0, 1) * (1 - rng.uniform(0, 0.2) * np.abs(field(2))).clip(0.3)
    for level in (0, rng.uniform(0.15, 0.5), 1):
        if rng.random() < 0.5:
            fraction[disk()] = level
    fraction[disk()] += 0.5 * (fraction.max() < 0.3)
    fraction *= rng.lognormal(0, between(0.01, 0.2), n_spots)

    n_clones, ragged = rng.integers(1, 7), between(0.03, 0.6)
    clone = np.argmax([field(between(4, 12)) + ragged * field(between(0.5, 2.5)) for _ in range(n_clones)], axis=0)
    if rng.random() < 0.6:
        clone = np.where(disk(), n_clones - 1, np.minimum(clone, max(n_clones - 2, 0)))
    profiles, step = np.eye(n_clones, 8), between(0.12, 0.8)
    for child in range(1, n_clones):
        profiles[child] = profiles[rng.integers(child)] + step * between(0.6, 1.6) * profiles[child]

    depth = np.exp(rng.uniform(-0.3, 1.5) * fraction + between(0.1, 0.6) * field(2) + rng.normal(0, 0.25, n_spots))
    depth[disk()] *= rng.choice([1, 0.2])
    neighbors = link_spots(xy, xy, np.ones(n_spots), np.zeros(n_spots, int))
    own = np.column_stack([depth, (depth * fraction)[:, None] * np.eye(n_clones)[clone]])
    spill = rng.uniform(0, 0.4) * (rng.random() < 0.6)
    seen = (1 - spill) * own + spill * (neighbors.ring @ own + neighbors.outer_ring @ own + own.mean(0)) / 3
    depth, shares = seen[:, 0] / np.median(seen[:, 0]), seen[:, 1:] / seen[:, :1]

    # Expression follows the fraction, the clones and unrelated regions, each more or less.
    causes = np.column_stack([shares.sum(1) * between(0.05, 8), shares * between(0.02, 3)])
    causes = np.column_stack([causes, *(field(between(1, 4)) * between(0.1, 1.5) for _ in range(4))])
    expression = causes @ rng.normal(size=(causes.shape[1], 8))
    expression += rng.normal(size=expression.shape) / np.sqrt(depth)[:, None] * between(0.3, 2)
    graph = link_spots(xy, expression, depth, np.zeros(n_spots, int))

    noise = between(0.04, 0.7) ** 2 * (1 / depth + rng.uniform(0, 0.3))
    counts = shares @ profiles + rng.normal(size=(n_spots, 8)) * np.sqrt(noise)[:, None] * between(0.9, 1.3)
    counts += np.column_stack([field(2) for _ in range(8)]) * between(0.005, 0.06)  # programs, which no neighbor undoes
    size = (profiles**2).sum(1)
    readings = read_spots(counts @ profiles.T / size, noise[:, None] / size, np.eye(n_clones)[clone], graph)
    given = to_inputs(readings, graph, CPU)
    truth = shares.sum(1) / given.unit, fraction.clip(0, 1) / fraction.clip(0, 1).mean()
    return given, torch.tensor(clone), *(torch.tensor(part, dtype=torch.float32) for part in truth)


def measure_loss(network: Network, given, clone, fraction, weight) -> torch.Tensor:
    mean, log_variance, logits = network(given)
    misfit = ((mean - fraction) ** 2 / log_variance.exp() + log_variance).mean() / 2
    return torch.stack([misfit, (torch.nn.functional.cross_entropy(logits, clone, reduction="none") * weight).mean()])


def main(steps: int = 12_000) -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    sections = [simulate_section(rng) for _ in range(N_TRIAL + N_SECTIONS)]
    network = Network()
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps, pct_start=0.05)
    for step in range(steps + 1):
        if step % (steps // 6) == 0:
            with torch.no_grad():
                trial = torch.stack([measure_loss(network, *section) for section in sections[:N_TRIAL]]).mean(0)
            print(f"step {step}: on unseen sections, fraction {trial[0]:.3f}, clone {trial[1]:.3f}", flush=True)
        if step < steps:
            optimizer.zero_grad()
            (measure_loss(network, *sections[N_TRIAL + rng.integers(N_SECTIONS)]) @ torch.tensor([1.0, 3.0])).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
    np.savez_compressed(WEIGHTS, **{name: values.numpy() for name, values in network.state_dict().items()})


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
