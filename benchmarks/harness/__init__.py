"""What the benchmarks share. `engines` and `worker` also run on an ARM Python that lacks sdk_gen."""
