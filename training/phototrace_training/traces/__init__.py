"""Teaching the head that sees pastes, fills and redrawing in one picture."""
