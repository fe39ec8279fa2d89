import functools
import gzip
import hashlib
import threading
import zipfile
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from wearline import WearlineError
from wearline_train.data import cmapss
from wearline_train.data.download import download


@pytest.fixture
def archive(tmp_path, life):
    """A loopback server's URL for a zip of one synthetic engine, and the zip's checksum."""
    rows = "".join(f"1 {cycle} {' '.join(map(str, row))}  \n" for cycle, row in enumerate(life.tolist(), 1))
    with zipfile.ZipFile(tmp_path / "nasa.zip", "w") as file:
        for name, content in {
            "train_FD001.txt": rows,
            "test_FD001.txt": rows,
            "RUL_FD001.txt": "7 \n",
        }.items():
            file.writestr(name, content)
    with HTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield (
            f"http://127.0.0.1:{server.server_port}/nasa.zip",
            hashlib.sha256((tmp_path / "nasa.zip").read_bytes()).hexdigest(),
        )
        server.shutdown()


def test_the_archive_is_fetched_from_the_first_address_that_works(archive, tmp_path, life, capsys):
    url, checksum = archive
    files = download(tmp_path / "data", [url + ".gone", url], checksum)
    assert "100%" in capsys.readouterr().err
    (tmp_path / "packed").mkdir()
    for file in files:
        (tmp_path / "packed" / f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
    for path in ("data", "packed", "nasa.zip"):
        (engine,) = cmapss.load(cmapss.find_files([tmp_path / path]), "test").assets
        assert (engine.id, engine.remaining) == ("FD001-1", 7)
        np.testing.assert_array_equal(engine.readings, life.astype(np.float32))


def test_a_wrong_archive_is_not_kept(archive, tmp_path):
    with pytest.raises(WearlineError, match="checksum does not match"):
        download(tmp_path / "data", [archive[0]], "0" * 64)
    assert list((tmp_path / "data").iterdir()) == []


def test_with_no_download_it_says_where_to_put_the_files(archive, tmp_path):
    with pytest.raises(WearlineError, match=f"put it, .* in {tmp_path / 'data'}"):
        download(tmp_path / "data", [archive[0] + ".gone"], archive[1])
