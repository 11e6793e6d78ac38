"""The parts of the rehearsal of a move from Heat."""
