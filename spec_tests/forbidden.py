"""Families of library routines that several exercises may not use."""

AUTOGRAD = (
    "torch.backward",
    "torch.grad",
    "torch.grad_and_value*",
    "torch.vjp*",
    "torch.jvp*",
    "torch.jacobian",
    "torch.engine_run_backward",
    "torch.*_backward",
)
TORCH_CONVOLUTIONS = (
    "torch.conv[123]d*",
    "torch.conv_*",
    "torch.*convolution*",
    "torch.slow_conv*",
    "torch.thnn_conv*",
)
SCIPY_CONVOLUTIONS = ("scipy.*convolve*", "scipy.*correlate*", "scipy.lfilter")
NUMPY_CONVOLUTIONS = ("numpy.convolve", "numpy.correlate", "numpy.polymul")
SOFTMAXES = ("torch.*softmax", "torch.softmin", "scipy.*softmax")
DROPOUTS = ("torch.*dropout*",)
