"""Where one picture looks pasted, filled or cloned."""
