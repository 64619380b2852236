"""How the steps of a run are ordered, queued and carried out."""
