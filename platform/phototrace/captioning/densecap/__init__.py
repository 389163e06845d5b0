"""The dense captioning network of Johnson, Karpathy and Fei-Fei."""
