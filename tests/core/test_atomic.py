import os
import subprocess
import sys
from pathlib import Path

import pytest

from napari_sketchedges.core.atomic import ABANDONED_AFTER_SECONDS, atomic_path, without_sweeping
from napari_sketchedges.core.errors import SketchEdgesError

WRITER = """
import sys
from napari_sketchedges.core.atomic import atomic_path
with atomic_path(sys.argv[1]) as scratch:
    scratch.write_text("half")
    print(flush=True)
    input()
"""


def write(path):
    with atomic_path(path) as scratch:
        scratch.write_text("whole")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_write_clears_what_a_killed_writer_left_but_not_while_it_lives(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path / "a"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        write(tmp_path / "b")
        assert [path.read_text() for path in tmp_path.glob(".partial-*/*/a")] == ["half"]
        writer.kill()
    assert len(names(tmp_path)) == 2
    write(tmp_path / "c")
    assert names(tmp_path) == ["b", "c"]


def test_writes_in_one_process_leave_each_other_alone(tmp_path):
    with atomic_path(tmp_path / "a") as scratch:
        scratch.write_text("whole")
        write(tmp_path / "b")
    assert names(tmp_path) == ["a", "b"]


def test_another_machines_scratch_stays_until_it_has_long_been_idle(tmp_path):
    (scratch := tmp_path / ".partial-elsewhere-1" / "new").mkdir(parents=True)
    write(tmp_path / "a")
    assert scratch.exists()
    for path in (scratch, scratch.parent):
        os.utime(path, (0, path.stat().st_mtime - 2 * ABANDONED_AFTER_SECONDS))
    write(tmp_path / "a")
    assert names(tmp_path) == ["a"]


def test_the_old_folder_stays_if_the_last_rename_fails(tmp_path, monkeypatch):
    def refuse(self, target):
        assert not target.exists(), "the old folder must have stepped aside"
        raise PermissionError(13, "Access is denied")

    write(tmp_path / "a.zarr" / "old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(SketchEdgesError, match="Access is denied"), atomic_path(tmp_path / "a.zarr") as scratch:
        scratch.mkdir()
    assert names(tmp_path) == ["a.zarr"] and names(tmp_path / "a.zarr") == ["old"]


def test_the_scratch_folder_is_as_open_as_any_other(tmp_path):
    (tmp_path / "plain").mkdir()
    with atomic_path(tmp_path / "a") as scratch:
        assert {folder.stat().st_mode for folder in scratch.parents[:2]} == {(tmp_path / "plain").stat().st_mode}
        scratch.touch()


def test_a_caller_that_writes_many_files_may_sweep_for_itself(tmp_path):
    (dead := tmp_path / ".partial-elsewhere-1").mkdir()
    os.utime(dead, (0, 0))
    with without_sweeping():
        write(tmp_path / "a")
    assert dead.exists()
    write(tmp_path / "a")
    assert names(tmp_path) == ["a"]
