"""The mixture of tumor and normal, its priors and its fit; the HMM; the graph network."""
