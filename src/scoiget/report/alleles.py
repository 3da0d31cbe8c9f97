"""Allele fractions along the genome, drawn under a clone's profile."""

import numpy as np
from matplotlib.axes import Axes

from scoiget.report.story import Story
from scoiget.report.style import EVENT_COLORS, INK, MUTED
from scoiget.result import LOH

ALLELE_ROW = 0.85  # inches
HALF_INK_COUNTS = 10  # A site with so many counts is drawn half as dark as the deepest.


def draw_fractions(axes: Axes, story: Story, clone: str) -> None:
    """Each site's fraction as a point, and the two fractions that the called copies predict as lines."""
    sites = story.allele_fractions[story.allele_fractions["clone"] == clone]
    if len(sites):
        places = np.mean(story.axis.locate(sites), axis=0)
        opacity = (0.8 * sites["counts"] / (sites["counts"] + HALF_INK_COUNTS)).to_numpy()
        axes.scatter(places, sites["fraction"], 5, MUTED, alpha=opacity, linewidths=0, clip_on=False, rasterized=True)
    row = story.clones.index(clone)
    colors = np.where(story.minor_copies[row] == 0, EVENT_COLORS[LOH], INK).tolist()
    for share in (story.major_share[row], 1 - story.major_share[row]):
        axes.hlines(share, *story.axis.locate(story.segments), colors=colors, lw=1)
    axes.set(ylim=(0, 1), yticks=[0, 0.5, 1], yticklabels=["0", "\N{VULGAR FRACTION ONE HALF}", "1"])
    axes.yaxis.tick_right()
    axes.tick_params(axis="y", length=0, pad=3, labelsize=8)
    axes.text(-0.02, 0.5, "Allele\nfraction", ha="right", va="center", size=8, color=MUTED, transform=axes.transAxes)
    story.axis.draw(axes, labels=False)
