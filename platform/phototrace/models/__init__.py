"""Networks, their shipped weights and how they are loaded."""
