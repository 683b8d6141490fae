"""These kernels plan the steps of training, take them, and merge their changes."""
