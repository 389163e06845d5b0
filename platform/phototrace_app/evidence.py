"""Pictures from what the database holds, so that they outlast the folders that they came from."""

from phototrace.images import ImageFile, Photo, load_photo
from phototrace_app.checking.checks import stored_pictures
from phototrace_app.database import transaction
from phototrace_db.image_store import file_content


def stored_file(sha256: str) -> bytes:
    """Empty unless the file is stored."""
    with transaction() as session:
        return file_content(session, sha256)


def stored_photo(sha256: str, max_side: int) -> Photo:
    return load_photo(ImageFile(sha256, stored_file(sha256)), max_side)


def checked_photo(sha256: str, max_side: int, upload: bytes | None = None) -> Photo | None:
    """From the file itself where that is at hand. Otherwise from a reduced copy, whose own hash the photo then has."""
    content = upload or stored_file(sha256) or stored_pictures([sha256]).get(sha256)
    return load_photo(ImageFile(sha256, content), max_side) if content else None
