"""Where `terms_of` used to be."""

from ..keys.of_entries import terms_of as terms_of
