"""Each neural network has one module here, beside the runtime and the weights."""
