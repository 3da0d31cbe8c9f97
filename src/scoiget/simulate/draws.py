"""Random draws that stay the same from one release of numpy to the next."""

import numpy as np


def keep_stable(rng: np.random.Generator) -> np.random.RandomState:
    """The same stream, through numpy's frozen samplers. Its new binomial and multinomial ones changed in 2.5."""
    return np.random.RandomState(rng.bit_generator)
