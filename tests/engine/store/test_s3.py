import json
import threading
import time

import boto3
import pytest
from moto.server import ThreadedMotoServer

from bigkpca.engine.cluster.workers import Threads
from bigkpca.engine.store import bucket, lease
from bigkpca.engine.store.files import files_at
from bigkpca.engine.store.locking import LOCK
from bigkpca.errors import UserError
from bigkpca.runs.damage import inspect
from bigkpca.runs.maintenance import clean, repair


class Server:
    """Its objects outlast a stop."""

    port = 0

    def start(self):
        self._moto = ThreadedMotoServer(ip_address="127.0.0.1", port=self.port, verbose=False)
        self._moto.start()
        self.port = self._moto.get_host_and_port()[1]

    def stop(self):
        self._moto.stop()
        self._moto._server.server_close()


@pytest.fixture(scope="module")
def server():
    (server := Server()).start()
    settings = {"ENDPOINT_URL": f"http://127.0.0.1:{server.port}", "EC2_METADATA_DISABLED": "true"}
    settings |= {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "DEFAULT_REGION": "us-east-1"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        bucket._file_system.cache_clear()
        boto3.client("s3").create_bucket(Bucket="runs")
        yield server
    server.stop()


def test_a_run_lives_on_s3(subject, server):
    subject.fit(run := "s3://runs/whole", tile=300)
    files = files_at(run)
    tile = files.get("gram/c/0/1")
    files.delete("gram/c/0/1")
    assert repair(files, Threads(2)) and files.get("gram/c/0/1") == tile
    assert clean(files) == 3 and not inspect(files) and subject.agrees(run)


def test_outages_are_waited_out_or_end_in_one_message(subject, server, monkeypatch):
    subject.fit(run := "s3://runs/outage", tile=300)
    outages, back = [1], threading.Timer(1.5, server.start)

    def cut_off(stage, done, left):
        if done and outages:
            outages.pop()
            server.stop()

    with monkeypatch.context() as patch, pytest.raises(UserError, match="S3 does not answer"):
        patch.setenv("BIGKPCA_OUTAGE_SECONDS", "0")
        subject.redo_tiles(run, Threads(1), cut_off)
    server.start()
    assert not inspect(files_at(run))
    server.stop()
    back.start()
    subject.fit(run, tile=300)
    assert subject.agrees(run)


def test_the_lock_excludes_others_expires_and_fences_its_loser(server, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL", 0.05)
    first, second = files_at("s3://runs/lock"), files_at("s3://runs/lock")
    second.put(LOCK, json.dumps({"owner": "gone", "machine": 0, "pid": 1, "time": 0}).encode())
    with first.lock():
        with pytest.raises(UserError, match="in use"), second.lock():
            pass
        with pytest.raises(UserError, match="took over"):
            for _ in range(500):
                second.put(LOCK, b"")
                first.put("key", b"value")
                time.sleep(0.02)
    with second.lock():
        assert b"owner" in second.get(LOCK)


def test_a_missing_bucket_is_named(server):
    with pytest.raises(UserError, match="bucket does not exist"):
        files_at("s3://absent/run").get("zarr.json")


@pytest.mark.parametrize(("status", "code"), [(400, "RequestTimeout"), (503, "SlowDown")])
def test_a_busy_answer_to_the_first_request_is_waited_out(server, monkeypatch, status, code):
    site, faults = server._moto._server, [f"<Error><Code>{code}</Code><Message>Later</Message></Error>"] * 5

    def busy(environment, respond, usual=site.app):
        if not faults:
            return usual(environment, respond)
        respond(f"{status} {code}", [("Content-Type", "application/xml")])
        return [faults.pop().encode()]

    monkeypatch.setattr(site, "app", busy)
    assert files_at(f"s3://runs/{code}").get("zarr.json") is None and not faults
