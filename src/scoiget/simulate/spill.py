"""RNA that lands on other spots than the one under its cell."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from scoiget.simulate.tissue import PIXELS_PER_UM, Tissue

REACH_UM = 120  # s.d. of the way that spilled RNA goes
AMBIENT_SHARE = 0.3  # of the spilled RNA lands anywhere on the slide


def spill_rna(amounts: np.ndarray, tissue: Tissue, share: float) -> np.ndarray:
    """Move a share of each spot's RNA, and lose none. `amounts` is spots x kinds of RNA; the glass's rows are added."""
    slide = pd.concat([tissue.spots, tissue.glass])
    cells = tuple(slide[["array_row", "array_col"]].to_numpy().T)
    shape = np.max(cells, axis=1) + 1
    step_um = (
        np.ptp(slide[["pxl_row_in_fullres", "pxl_col_in_fullres"]].to_numpy(), axis=0) / PIXELS_PER_UM / (shape - 1)
    )

    def blur(values: np.ndarray) -> np.ndarray:
        grid = np.zeros(shape)
        grid[cells] = values
        return gaussian_filter(grid, REACH_UM / step_um, mode="constant")[cells]

    own = np.pad(amounts, [(0, len(tissue.glass)), (0, 0)])
    caught = blur(np.ones(len(slide)))
    local = np.column_stack([blur(kind / caught) for kind in own.T])
    return (1 - share) * own + share * ((1 - AMBIENT_SHARE) * local + AMBIENT_SHARE * own.mean(axis=0))
