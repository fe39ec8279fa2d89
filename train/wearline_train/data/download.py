"""Fetching NASA's archive."""

from collections.abc import Sequence
from pathlib import Path

import pooch

from wearline.errors import WearlineError
from wearline_train.data.cmapss import FILE_NAME

ARCHIVE = "CMAPSSData.zip"
URLS = (
    "https://data.nasa.gov/docs/legacy/CMAPSSData.zip",
    "https://zenodo.org/records/15346912/files/CMAPSSData.zip?download=1",
)
SHA256 = "74bef434a34db25c7bf72e668ea4cd52afe5f2cf8e44367c55a82bfd91a5a34f"


def download(folder: Path, urls: Sequence[str] = URLS, sha256: str = SHA256) -> list[Path]:
    """Fetch and verify the archive from the first address that serves it, and unpack it into `folder`."""
    causes = []
    for url in urls:
        try:
            pooch.retrieve(
                url,
                f"sha256:{sha256}",
                fname=ARCHIVE,
                path=folder,
                processor=pooch.Unzip(extract_dir="."),
                downloader=pooch.HTTPDownloader(progressbar=True, timeout=30),
            )
            return sorted(file for file in folder.iterdir() if FILE_NAME.fullmatch(file.name))
        except ValueError:
            causes.append(f"{url}: the checksum does not match")
        except OSError as error:  # which the errors of requests are too
            causes.append(f"{url}: {type(error).__name__}")
    raise WearlineError(
        "download_failed",
        f"Could not download C-MAPSS ({'; '.join(causes)}). Fetch {ARCHIVE} on another machine and put it, "
        f"or its train_, test_ and RUL_FD00N.txt files, in {folder}.",
    )
