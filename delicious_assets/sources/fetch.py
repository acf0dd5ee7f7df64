"""Download the public data sets that their publisher offers but that may not be redistributed."""

import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import tenacity

from delicious_assets.errors import InputError
from delicious_assets.sources.web import chunks, web_client

PUBLISHER = "https://files.grouplens.org/datasets/hetrec2011"

# These limits are far above the size of either data set.
_MAX_PACKED_BYTES = 512 * 2**20
_MAX_UNPACKED_BYTES = 4 * 2**30


class DownloadError(Exception):
    """The server did not give the whole file."""


@dataclass(frozen=True)
class DataSet:
    """A data set is a zip file to download, with the site that its data came from."""

    file: str
    site: str
    website: str

    @property
    def terms(self) -> str:
        """Return the terms of use and the citation to show to the user."""
        return (
            f"{self.file} is made available for non-commercial use. For any other, ask {self.site}.\n"
            f"When you use it, cite {self.site} ({self.website}). You may also cite Cantador,\n"
            "Brusilovsky and Kuflik, 2nd Workshop on Information Heterogeneity and Fusion in Recommender\n"
            "Systems (HetRec 2011), RecSys 2011. The full terms are in the zip's readme.txt."
        )


DATA_SETS = {
    "hetrec-delicious": DataSet("hetrec2011-delicious-2k.zip", "Delicious", "http://www.delicious.com"),
    "hetrec-lastfm": DataSet("hetrec2011-lastfm-2k.zip", "Last.fm", "http://www.lastfm.com"),
}


def download(data_set: DataSet, folder: Path, *, address: str = PUBLISHER) -> Path:
    """Download a data set's zip into `folder` atomically and return its path. An intact copy is reused."""
    path = folder / data_set.file
    if _is_intact_zip(path):
        return path
    url = f"{address.rstrip('/')}/{data_set.file}"
    folder.mkdir(parents=True, exist_ok=True)
    # The folder is hidden so that a study's inbox does not read the unfinished file as a source.
    with TemporaryDirectory(prefix=".download-", dir=folder) as scratch:
        draft = Path(scratch) / ".draft"
        try:
            _download_to(url, draft)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            raise InputError(f"{address}: not a web address ({error})") from None
        except httpx.HTTPStatusError as error:
            raise DownloadError(
                f"{url}: {error.response.status_code} {error.response.reason_phrase}"
            ) from None
        except httpx.RequestError as error:
            raise DownloadError(f"{url}: no whole answer ({type(error).__name__}: {error})") from None
        if not _is_intact_zip(draft):
            raise DownloadError(f"{url}: what arrived is not a whole zip file")
        draft.replace(path)
    return path


def _is_transient(error: BaseException) -> bool:
    """Tell whether an error is a server or network failure that is worth retrying."""
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_server_error
    return isinstance(error, httpx.NetworkError | httpx.TimeoutException | httpx.RemoteProtocolError)


@tenacity.retry(
    retry=tenacity.retry_if_exception(_is_transient),
    stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_exponential(),
    reraise=True,
)
def _download_to(url: str, path: Path) -> None:
    """Stream a URL into a file, trying up to three times."""
    with (
        web_client(timeout=60) as http,
        http.stream("GET", url, follow_redirects=True) as response,
        path.open("wb") as file,
    ):
        file.writelines(chunks(response.raise_for_status(), limit=_MAX_PACKED_BYTES))
        file.flush()
        os.fsync(file.fileno())


def _is_intact_zip(path: Path) -> bool:
    """Tell whether a file is a non-empty zip within the size limit whose checksums all match."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            return 0 < size <= _MAX_UNPACKED_BYTES and archive.testzip() is None
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return False
