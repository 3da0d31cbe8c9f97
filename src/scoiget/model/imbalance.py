"""The likelihood of pooled allele counts, given how far each pool leans toward the first haplotype.

A lean is that haplotype's share of the RNA less 1/2. No genotype or phase is needed, as each locus is summed over:
- heterozygous, in either phase, with logit(share of the first allele) = +-logit(1/2 + lean) + the gene's own bias;
- homozygous for either allele;
- skewed alike in all pools, by imprinting or RNA editing;
- erratic, with a share of its own in each pool, as a somatic mutation is.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from scipy.interpolate import CubicSpline
from scipy.special import betaln, expit, logit, logsumexp, softmax

from scoiget.evidence.alleles import Alleles
from scoiget.preprocess.bins import pooling_matrix

READ_ERROR = 0.004
POOL_CORRELATION = 0.005  # Cell types differ in a gene's bias, so a pool's counts are worth 200 at most.
PHASE_ERROR = 0.1  # of a given phase, between the genes of one bin
LEAN_SD = 0.12  # of the logit of a bin's lean, relative to that which its copies predict
ODD_BINS = 0.003  # the share that lean whatever their copies, as clusters of imprinted genes do
# The logits at which a bin's likelihood is computed, and those to which it is interpolated.
KNOTS, STEPS = (np.sinh(np.linspace(-2.4, 2.4, size)) for size in (33, 241))
USUAL_KINDS = np.array([0.5, 0.22, 0.22, 0.05, 0.01])


@dataclass(frozen=True)
class Noise:
    """The mean and spread of genes' biases, in logits; and the shares of the kinds of loci, apart for editable ones.

    The kinds are: heterozygous, two of homozygous, skewed and erratic.
    """

    mean: float = 0.0
    sd: float = 0.3
    kinds: tuple[np.ndarray, np.ndarray] = (USUAL_KINDS, USUAL_KINDS)


@dataclass(frozen=True)
class Tally:
    """`first` and `second` are pools x loci. The loci are those of `alleles`, on a genome of `n_bins`."""

    alleles: Alleles
    first: np.ndarray
    second: np.ndarray
    n_bins: int

    @cached_property
    def _worth(self) -> np.ndarray:
        """2 x pools x loci: the counts, scaled down for the pools' overdispersion."""
        return np.stack([self.first, self.second]) / (1 + POOL_CORRELATION * (self.first + self.second))

    @cached_property
    def _by_cell(self) -> list[sp.csr_matrix]:
        """Each allele's counts as loci x (pools x bins), so that one product sums over the pools."""
        n_pools, n_loci = self.first.shape
        cells = (np.arange(n_pools) * self.n_bins + self.alleles.bin[:, None]).ravel()
        layout = cells, np.arange(n_loci + 1) * n_pools
        return [sp.csr_matrix((part.T.ravel(), *layout), (n_loci, n_pools * self.n_bins)) for part in self._worth]

    @cached_property
    def _unrelated(self) -> np.ndarray:
        """4 x loci: the log likelihoods of the kinds that copy number has no part in."""
        (first, second), pure = self._worth.sum(1), 1 / READ_ERROR
        shared = [betaln(first + a, second + b) - betaln(a, b) for a, b in ((1, pure), (pure, 1), (0.7, 0.7))]
        return np.stack([*shared, (betaln(*(self._worth + 0.7)) - betaln(0.7, 0.7)).sum(0)])

    @cached_property
    def _add_loci(self) -> sp.csr_matrix:
        return pooling_matrix(self.alleles.bin, self.n_bins)

    def within(self, used: np.ndarray) -> Tally:
        """The same without the counts outside `used`, which is pools x bins."""
        used = used[:, self.alleles.bin]
        return replace(self, first=self.first * used, second=self.second * used)

    def _weigh_phases(self, lean: np.ndarray, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        """2 phases x loci x hypotheses: a heterozygote's log likelihood, and its likeliest bias.

        `lean` is pools x bins x hypotheses. The bias is integrated out by Laplace's method.
        """
        share = (0.5 + lean.reshape(-1, lean.shape[2])).clip(READ_ERROR, 1 - READ_ERROR)
        (first, second), up, down = self._by_cell, np.log(share), np.log1p(-share)
        depth = first + second
        fit = np.stack([first @ up + second @ down, first @ down + second @ up])
        ones, total = self._worth[0].sum(0)[:, None], self._worth.sum((0, 1))[:, None] + 1e-9
        expected, curve = depth @ share, depth @ (share * (1 - share))
        usual = np.stack([expected, total - expected]).clip(READ_ERROR * total, (1 - READ_ERROR) * total) / total
        slope, mean = ones - total * usual, (noise.mean * ~self.alleles.is_phased)[:, None]
        stiffness = 1 + curve * noise.sd**2
        shift = ((slope - curve * mean) * noise.sd**2 / stiffness).clip(-4 * noise.sd, 4 * noise.sd)
        # The bias moves the pools as it would one binomial with their mean and their variance.
        bias, size = mean + shift, curve / (usual[0] * usual[1])
        gain = slope * bias - size * (np.log1p(usual * np.expm1(bias)) - usual * bias) - (shift / noise.sd) ** 2 / 2
        return fit + gain - np.log(stiffness) / 2, bias

    def _weigh_kinds(self, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        """The log prior of a heterozygote, by locus; and 4 x loci of the other kinds' log joint probabilities."""
        prior = np.log(noise.kinds)[self.alleles.is_editable.astype(int)].T
        return prior[0], prior[1:] + self._unrelated

    def weigh(self, lean: np.ndarray, noise: Noise) -> np.ndarray:
        """Bins x hypotheses of log likelihoods, from pools x bins x hypotheses of leans."""
        prior, others = self._weigh_kinds(noise)
        fit, other = self._weigh_phases(lean, noise)[0] + prior[:, None], logsumexp(others, 0)[:, None]
        top = np.maximum(fit.max(0), other)
        (one, two), rest = np.exp(fit - top), np.exp(other - top)
        wrong = np.where(self.alleles.is_phased, PHASE_ERROR, 0.5)[:, None]
        ways = (self._add_loci @ np.log((1 - wrong) * a + wrong * b + rest) for a, b in ((one, two), (two, one)))
        return np.logaddexp(*ways) - np.log(2) + self._add_loci @ top

    def weigh_homozygous(self, noise: Noise) -> np.ndarray:
        """Each bin's log likelihood if both parents gave the same haplotype."""
        prior, others = self._weigh_kinds(noise)
        return self._add_loci @ (logsumexp(others, 0) - np.log1p(-np.exp(prior)))

    def explain(self, lean: np.ndarray, noise: Noise) -> tuple[np.ndarray, np.ndarray]:
        """For pools x bins of leans: 6 x loci of probabilities (two phases, then the other kinds), and the biases."""
        (fit, bias), (prior, others) = self._weigh_phases(lean[..., None], noise), self._weigh_kinds(noise)
        fit, other = fit[..., 0] + prior, logsumexp(others, 0)
        wrong = np.where(self.alleles.is_phased, PHASE_ERROR, 0.5)
        ways = [logsumexp([*(fit + np.log(odds)), other], 0) for odds in ([1 - wrong, wrong], [wrong, 1 - wrong])]
        vote = ways[0] - ways[1]
        straight = wrong + (1 - 2 * wrong) * expit((self._add_loci @ vote)[self.alleles.bin] - vote)
        chance = softmax(np.vstack([fit + np.log([straight, 1 - straight]), others]), 0)
        return chance, (chance[:2] * bias[..., 0]).sum(0) / (chance[:2].sum(0) + 1e-300)

    def count_kinds(self, lean: np.ndarray, noise: Noise) -> Noise:
        """Fit the shares of the kinds of loci, by a few steps of EM."""
        for _ in range(4):
            chance = self.explain(lean, noise)[0]
            chance = np.vstack([chance[:2].sum(0), chance[2:]])
            plain, editable = (chance[:, self.alleles.is_editable == side].sum(1) + 20 * USUAL_KINDS for side in (0, 1))
            noise = replace(noise, kinds=(plain / plain.sum(), editable / editable.sum()))
        return noise


@dataclass(frozen=True)
class Table:
    """`density` is bins x `STEPS` of one clone's lean, and `homozygous` is by bin. Each bin has its own scale."""

    density: np.ndarray
    homozygous: np.ndarray

    @property
    def even(self) -> np.ndarray:
        return self.density[:, len(STEPS) // 2]

    def look_up(self, lean: np.ndarray) -> np.ndarray:
        """Densities at some leans, whose last axes are (bins or 1) x states."""
        place = np.interp(logit((0.5 + lean).clip(1e-6, 1 - 1e-6)), STEPS, np.arange(len(STEPS))).clip(
            max=len(STEPS) - 1.001
        )
        low, rows = place.astype(int), np.arange(len(self.density))[:, None]
        part = (place - low).astype(np.float32)
        return self.density[rows, low] * (1 - part) + self.density[rows, low + 1] * part


def tabulate(tally: Tally, fixed: np.ndarray, response: np.ndarray, noise: Noise) -> Table:
    """The likelihood of a lean x in each bin, where the pools lean by `fixed + response * x` (both pools x bins)."""
    is_mirrored = not fixed.any()  # Nothing else tells the haplotypes apart.
    knots = KNOTS[len(KNOTS) // 2 :] if is_mirrored else KNOTS
    fit = tally.weigh(fixed[..., None] + response[..., None] * (expit(knots) - 0.5), noise)
    fit = np.hstack([fit[:, :0:-1], fit]) if is_mirrored else fit
    homozygous = tally.weigh_homozygous(noise)
    top = np.maximum(fit.max(1), homozygous)[:, None]
    spline = CubicSpline(np.arcsinh(KNOTS), np.eye(len(KNOTS)))(np.arcsinh(STEPS))
    density = np.exp((fit - top).clip(-60) @ spline.T)
    blur = softmax(-((STEPS - STEPS[:, None]) ** 2) / (2 * (LEAN_SD * STEPS[:, None]) ** 2 + 1e-9), axis=1)
    odd = ODD_BINS * density.mean(1, keepdims=True) + 1e-12
    return Table((density @ blur.T + odd).astype(np.float32), np.exp(homozygous - top[:, 0]) + odd[:, 0])
