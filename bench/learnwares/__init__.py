"""The owners and users of the `picks` benchmark, and the two markets that it and `market` drive."""
