"""End-to-end scenarios on minicloud, and what they are written with."""
