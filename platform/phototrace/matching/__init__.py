"""Where two pictures show the same thing: features, alignment and verification, for graphs and search alike."""
