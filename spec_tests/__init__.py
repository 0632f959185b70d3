"""The properties that each exercise must have. `test_mlp.py` tests `mlp.py`, and so on."""

ORDER = [
    "activations",
    "classifiers",
    "mlp",
    "training",
    "convolution",
    "vision",
    "vocabulary",
    "embeddings",
    "ngram",
    "neural_lm",
    "recurrent",
    "attention",
    "transformer",
]
