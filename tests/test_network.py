"""The graph, the network that pools neighboring spots, and the choice of device."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from analyses import known_fault

from scoiget.errors import InputError
from scoiget.model import denoise
from scoiget.model.denoise import adapt, choose_device
from scoiget.model.graph import link_spots
from scoiget.model.network import Network, load_network
from scoiget.model.readings import average_neighbors, read_spots

XY = np.mgrid[:24, :24].reshape(2, -1).T.astype(float)
CLONE = np.where(np.hypot(*(XY - [6, 6]).T) < 3.5, 2, XY[:, 1] > 12)
FRACTION = np.select([XY[:, 0] < 14, np.hypot(*(XY - [19, 12]).T) < 4], [0.8, 0.25], 0)
PROFILES = np.array([[1, 0, 0], [1, 0.4, 0], [1, 0, 0.4]])  # a trunk, and two subclones' changes
CPU = torch.device("cpu")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


def read_section(seed, noise=0.25):
    """Readings and their graph. Expression shows the fraction faintly, and the clones not at all."""
    rng = np.random.default_rng(seed)
    expression = np.outer(FRACTION, np.ones(4)) + rng.normal(0, 0.7, (len(XY), 4))
    graph = link_spots(XY, expression, rng.lognormal(0, 0.2, len(XY)), np.zeros(len(XY), int))
    variance, size = noise**2 / graph.depth[:, None], (PROFILES**2).sum(1)
    seen = FRACTION[:, None] * PROFILES[CLONE] + rng.normal(size=(len(XY), 3)) * np.sqrt(variance)
    return read_spots(seen @ PROFILES.T / size, variance / size, np.full((len(XY), 3), 1 / 3), graph), graph


def score(smooth):
    """The fraction's root mean squared error, and the share of tumor spots in a wrong clone."""
    estimates = [smooth(*read_section(seed)) for seed in range(8)]
    wrong = [(one.membership.argmax(1) != CLONE)[FRACTION > 0] for one in estimates]
    return np.array([np.sqrt(np.mean([(one.fraction - FRACTION) ** 2 for one in estimates])), np.mean(wrong)])


def make_untrained():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return Network()


@pytest.mark.parametrize("device", DEVICES)
def test_the_trained_network_beats_plain_averaging_and_an_untrained_one(device):
    trained = score(load_network(torch.device(device)).estimate)
    assert (trained < 0.85 * score(average_neighbors)).all()
    assert trained[0] < 0.85 * score(make_untrained().estimate)[0]


@known_fault("the untrained network's vote is as good")
def test_training_improves_the_clones_too():
    assert score(load_network(CPU).estimate)[1] < 0.85 * score(make_untrained().estimate)[1]


def test_the_networks_errors_and_probabilities_mean_what_they_say():
    estimates = [load_network(CPU).estimate(*read_section(seed)) for seed in range(8)]
    assert 0.5 < np.std([(one.fraction - FRACTION) / one.error for one in estimates]) < 1.3
    membership = np.stack([one.membership for one in estimates])[:, FRACTION > 0]
    assert membership.max(2).mean() == pytest.approx(np.mean(membership.argmax(2) == CLONE[FRACTION > 0]), abs=0.05)


@pytest.mark.parametrize("order", [[1, 2, 0], [2, 1, 0]])
def test_the_order_of_the_clones_does_not_matter(order):
    (readings, graph), network = read_section(0), load_network(CPU)
    first = network.estimate(readings, graph)
    second = network.estimate(replace(readings, likelihood=readings.likelihood[:, order]), graph)
    np.testing.assert_allclose(second.membership, first.membership[:, order], atol=1e-4)
    np.testing.assert_allclose([second.fraction, second.error], [first.fraction, first.error], atol=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_adapting_learns_from_the_section_and_follows_only_its_seed(device):
    (first, graph), (second, _) = read_section(0), read_section(1)
    network, state = make_untrained().to(device), torch.random.get_rng_state()
    before = network.estimate(first, graph).fraction

    def fit(epochs):
        return adapt(network, [first, second], graph, epochs=epochs, seed=0).estimate(first, graph).fraction

    assert np.mean((fit(40) - FRACTION) ** 2) < 0.8 * np.mean((before - FRACTION) ** 2)
    np.testing.assert_array_equal(fit(2), fit(2))
    np.testing.assert_array_equal(network.estimate(first, graph).fraction, before)
    load_network(CPU)
    assert torch.equal(state, torch.random.get_rng_state())


@needs_gpu
def test_the_gpu_gives_the_answer_of_the_cpu():
    (first, graph), (second, _) = read_section(0), read_section(1)
    on_cpu, on_gpu = (
        adapt(load_network(torch.device(name)), [first, second], graph, epochs=5, seed=0).estimate(first, graph)
        for name in ("cpu", "cuda")
    )
    np.testing.assert_allclose(on_gpu.membership, on_cpu.membership, atol=1e-3)
    np.testing.assert_allclose([on_gpu.fraction, on_gpu.error], [on_cpu.fraction, on_cpu.error], atol=1e-3)


def test_training_that_does_harm_is_undone(monkeypatch):
    monkeypatch.setattr(denoise, "LEARNING_RATE", 1.0)
    (first, graph), (second, _), network = read_section(0), read_section(1), load_network(CPU)
    adapted = adapt(network, [first, second], graph, epochs=50, seed=0)
    np.testing.assert_array_equal(adapted.estimate(first, graph).fraction, network.estimate(first, graph).fraction)


def test_no_edge_joins_two_sections_and_single_cells_are_linked_by_expression():
    section, expression = np.arange(len(XY)) % 2, np.random.default_rng(0).normal(size=(len(XY), 3))
    expression[:, 0] += 100 * (np.arange(len(XY)) % 3)
    graph = link_spots(np.where(section[:, None], np.nan, XY), expression, np.ones(len(XY)), section)
    assert (section[graph.nearest] == section[:, None]).all()
    assert (graph.nearest % 3 == np.arange(len(XY))[:, None] % 3)[section == 1].all()
    assert np.abs(XY[graph.nearest[:, 0]] - XY)[section == 0].max() == 1


def test_a_spots_own_noise_has_no_part_in_its_prediction():
    readings = read_section(0, noise=1.0)[0]
    assert abs(np.corrcoef(readings.fraction - FRACTION, readings.expected - FRACTION)[0, 1]) < 0.15


@pytest.fixture
def gpu(monkeypatch):
    """Stand in for a GPU, which PyTorch lists or not, and whose first use raises `error` or works."""
    one = torch.ones(1)

    def install(*, listed, error=None):
        def ones(*_, **__):
            if error:
                raise error
            return one

        monkeypatch.setattr(torch.cuda, "is_available", lambda: listed)
        monkeypatch.setattr(torch, "ones", ones)

    return install


def test_a_working_gpu_is_taken_unless_the_cpu_is_asked_for(gpu):
    gpu(listed=True)
    assert [choose_device(name).type for name in ("auto", "cuda", "cpu")] == ["cuda", "cuda", "cpu"]


@pytest.mark.parametrize(
    ("listed", "error"),
    [
        (False, AssertionError("Torch not compiled with CUDA enabled")),
        (True, RuntimeError("CUDA error: no kernel image is available\nFor debugging consider ...")),
        (True, torch.OutOfMemoryError("CUDA out of memory")),
    ],
)
def test_a_gpu_that_cant_be_used_is_passed_over_or_refused_with_the_cause(gpu, listed, error):
    gpu(listed=listed, error=error)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match=rf"no CUDA GPU.*\({str(error).splitlines()[0]}\).*--device auto"):
        choose_device("cuda")
