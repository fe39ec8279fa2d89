"""The commands where a terminal, a disk or a processor is not as one would like."""

import os
import platform
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import PUMP_OPTIONS
from tests.serving import ROOT, WEARLINE
from wearline.cli import main

FLEET = ROOT / "examples/fleet.csv"


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_control_characters_in_a_file_reach_no_terminal(tmp_path, capsys, form):
    header, *rows = FLEET.read_text().splitlines()[:9]
    rows = [f"A\x1b[2J\x9b\x07{row[row.index(',') :]},1" for row in rows]
    (tmp_path / "a\x1b.csv").write_text(
        "\n".join([f"{header},n\x1bote", *rows, rows[0].replace(",1,", ",x,")[1:]])
    )
    assert main(["score", str(tmp_path / "a\x1b.csv"), "--format", form, "--cycle-column", "cycle"]) == 1
    out, err = capsys.readouterr()
    assert (out + err).replace("\n", "").isprintable()
    assert "Order: cycle. Channels: setting_1" in err
    assert r"Not used: n\x1bote" in err


def test_a_warning_and_a_refusal_name_the_files_line_and_cycle(tmp_path, capsys):
    header, *rows = FLEET.read_text().splitlines()[:41]
    stalled = [f"B,{cycle},{rows[min(cycle, 20) - 1].split(',', 2)[2]}" for cycle in range(1, 41)]
    (tmp_path / "a.csv").write_text("\n".join([header, *rows[:20], *rows[35:], *stalled]))
    main(["score", str(tmp_path / "a.csv"), "--format", "json"])
    out = capsys.readouterr().out
    assert "15 cycles before line 22 (cycle 36)" in out
    assert "See line 64 (cycle 38)" in out


@pytest.mark.parametrize(("cause", "status"), [("No space left on device", 2), ("Broken pipe", 141)])
@pytest.mark.parametrize("program", ["wearline", "wearline-train"])
def test_output_that_cannot_be_written_ends_in_one_line(pump_file, tmp_path, program, cause, status):
    fit = [f"{WEARLINE}-train", "fit", pump_file, "--out", tmp_path / "m.onnx", *PUMP_OPTIONS]
    reader, pipe = os.pipe()
    os.close(reader)
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run(
            [WEARLINE, "score", FLEET] if program == "wearline" else fit,
            stdout=full if status == 2 else pipe,
            stderr=subprocess.PIPE,
            text=True,
        )
    os.close(pipe)
    said = [line for line in done.stderr.splitlines() if line and "file" not in line and "Asset:" not in line]
    assert (done.returncode, said) == (status, [f"{program}: Cannot write: {cause}."])


def test_ctrl_c_stops_a_fit_that_would_take_days(pump_file, tmp_path):
    command = [f"{WEARLINE}-train", "fit", pump_file, "--out", tmp_path / "m.onnx", "--steps", "99999999"]
    with subprocess.Popen(
        [*command, *PUMP_OPTIONS], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True
    ) as fit:
        try:
            next(line for line in fit.stderr if "Training" in line and "0/" not in line)
            fit.send_signal(signal.SIGINT)
            assert (fit.wait(30), "Traceback" in fit.stderr.read()) == (130, False)
        finally:
            fit.kill()
    assert list(tmp_path.iterdir()) == []


if platform.machine() == "x86_64":

    def test_a_processor_without_avx2_is_told_what_to_install(tool):
        command = [tool("qemu-x86_64"), "-cpu", "Westmere", sys.executable, WEARLINE, "score", FLEET]
        env = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}
        done = subprocess.run(command, capture_output=True, text=True, env=env)
        assert (done.returncode, "polars[rtcompat]" in done.stderr, "Traceback" in done.stderr) == (
            2,
            True,
            False,
        )
