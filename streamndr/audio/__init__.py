"""Where audio comes from: arrays, files, pipes, sound devices, noise and the user's enhancer."""
