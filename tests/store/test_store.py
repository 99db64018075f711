import errno
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import gpulab
from gpulab import project
from gpulab.errors import Finding
from gpulab.machine.cpu import Processor
from gpulab.machine.gpu import GENERIC
from gpulab.store.folder import Store
from gpulab.store.record import Record

RECORD = Record(
    key="a" * 64,
    kind="check",
    title="check of a test",
    date="2026-01-01T00:00:00+00:00",
    device=GENERIC,
    processor=Processor("a processor", 2, {"L1": 32768}),
    software={},
    request={},
    result={"value": 1.5},
    findings=(Finding("crash", "µ", (3,)),),
)
PLACE = (GENERIC, "check", RECORD.key)


def test_a_record_comes_back_whole_even_when_reformatted(store_folder):
    store = Store(store_folder)
    path = store.save(RECORD)
    assert store.load(*PLACE) == RECORD
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True, ensure_ascii=False)
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert store.load(*PLACE) == RECORD


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:100], "is truncated"),
        (lambda text: "", "is truncated"),
        (lambda text: "[1]", "is not a gpulab measurement"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "format version 2"),
        (lambda text: text.replace("1.5", "0.5"), "has changed since it was measured"),
        (lambda text: replace(RECORD, key="b").dumps(), "holds another measurement"),
    ],
)
def test_a_bad_file_is_named_and_left_alone(store_folder, damage, words):
    store = Store(store_folder)
    path = store.save(RECORD)
    path.write_text(damage(path.read_text()))
    assert store.load(*PLACE) is None
    (complaint,) = store.complaints
    assert str(path) in complaint and words in complaint and path.exists()


def test_stores_merge_by_copying(tmp_path):
    newer = replace(RECORD, device=replace(GENERIC, name="another"), date="2026-02-02")
    Store(tmp_path / "laptop").save(RECORD)
    Store(tmp_path / "cluster").save(newer)
    shutil.copytree(tmp_path / "cluster", tmp_path / "laptop", dirs_exist_ok=True)
    assert Store(tmp_path / "laptop").devices() == [newer.device, GENERIC]


def test_readers_never_see_a_writer_s_half(store_folder):
    def write_and_read(writer):
        store = Store(store_folder)
        for _ in range(30):
            store.save(replace(RECORD, result={"values": [writer] * 5_000}))
            assert len(set(store.load(*PLACE).result["values"])) == 1
        return store.complaints

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_read, range(4))) == [[]] * 4


def test_a_full_disk_loses_neither_the_old_file_nor_the_result(store_folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def contents():
        return {path: path.read_bytes() for path in store_folder.rglob("*") if path.is_file()}

    gpulab.check("cpu")
    before = contents()
    monkeypatch.setattr(os, "fsync", full)
    result = gpulab.check("cpu")
    assert result.passed and "could not be saved" in repr(result)
    assert before and contents() == before


def test_the_shipped_recordings_are_intact_and_the_data_is_small():
    store = Store(project.data_folder() / "measurements")
    assert store.damaged() == [] and store.devices()
    assert sum(path.stat().st_size for path in project.data_folder().rglob("*")) < 20e6
