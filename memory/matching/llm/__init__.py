"""The optional language model that settles doubtful pairs."""
