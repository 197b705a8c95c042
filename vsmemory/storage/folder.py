"""The data folder."""

import logging
from pathlib import Path

logger = logging.getLogger(__name__)


def create_data_folder(folder: Path) -> None:
    """Make the folder, private to its user and ignored by git. A folder that exists is left as it is."""
    if not folder.exists():
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        logger.info("Created the data folder %s", folder)
    if not any(folder.iterdir()):
        (folder / ".gitignore").write_text("*\n")
