"""Reading and writing the JSON files of sessions and datasets."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json, to_json

from rig.errors import RealBlurError
from rig.files import write_atomically

FORMAT = 1
MAX_STORED_BYTES = 50_000_000


class DamagedFileError(RealBlurError):
    """A stored file cannot be understood."""


class NewerFormatError(RealBlurError):
    """A stored file was written by a later version."""


def load[Stored: BaseModel](model: type[Stored], path: Path) -> Stored:
    if path.stat().st_size > MAX_STORED_BYTES:
        raise DamagedFileError(f"{path} is over {MAX_STORED_BYTES:,} bytes, too large to be one of realblur's files")
    data = path.read_bytes()
    try:
        return model.model_validate_json(data)
    except ValidationError as error:
        with suppress(ValueError, KeyError, TypeError):
            if (found := from_json(data)["format"]) > FORMAT:
                message = f"{path} has format {found}, and this realblur reads format {FORMAT}; update realblur"
                raise NewerFormatError(message) from None
        fault = error.errors()[0]
        where = "".join(f"{key}: " for key in fault["loc"])
        raise DamagedFileError(f"{path} is damaged ({where}{fault['msg']})") from error


def save(path: Path, stored: BaseModel) -> None:
    """A line for each field: readable, without a line for each of a transform's numbers."""
    lines = (b' "%s": %s' % (name.encode(), to_json(value)) for name, value in stored.model_dump(mode="json").items())
    write_atomically(path, b"{\n%s\n}\n" % b",\n".join(lines))
