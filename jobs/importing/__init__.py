"""Import: other tools' memory files become events, one statement each."""

from .job import Imported, import_path
from .sources import Source, discover

__all__ = ["Imported", "Source", "discover", "import_path"]
