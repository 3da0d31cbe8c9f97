"""Copy number, tumor extent, clones and their tree from spatial gene counts."""

__version__ = "0.2.0"
