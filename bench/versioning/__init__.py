"""The inputs of the `datasets` benchmark, and the tools that it drives."""
