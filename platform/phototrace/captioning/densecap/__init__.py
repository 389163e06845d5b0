"""The dense captioning network of Johnson, Karpathy and Fei-Fei. Importing this module does not import torch."""

from phototrace.captioning.densecap.captioner import KIND, load_captioner

__all__ = ["KIND", "load_captioner"]
