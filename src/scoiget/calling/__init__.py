"""From a fitted model to clones, copies, events, the extent of the tumor and the verdict."""
