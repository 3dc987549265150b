"""A run on S3. Each process takes its endpoint and credentials from its own environment, so neither is ever stored."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from bigkpca.engine.store.lease import Lease
from bigkpca.engine.store.locking import LOCK
from bigkpca.errors import UserError

_PASSING = {408, 429, 500, 502, 503, 504}
_BUSY = {"RequestTimeout", "SlowDown", "InternalError", "ServiceUnavailable"}
"""S3's own words for a passing fault, which show that the address is right. The first has the status 400."""
_KEYS_PER_REQUEST = 1000
_answering: dict[str, bool] = {}
"""Whether to wait out an outage of each run's store: only if it has answered since the last wait that failed."""


class _Conflict(Exception):
    """A conditional write found another object than it expected."""


class Bucket:
    def __init__(self, address: str) -> None:
        self._address = address.rstrip("/")
        self._bucket, _, self._root = self._address.removeprefix("s3://").partition("/")
        self._lease: Lease | None = None
        if not self._bucket or not self._root:
            raise UserError(f'Write a run on S3 as s3://BUCKET/NAME, not "{address}".')

    def __str__(self) -> str:
        return self._address

    def __reduce__(self) -> tuple[Any, ...]:
        return Bucket, (self._address,)

    def get(self, key: str) -> bytes | None:
        return (self._tagged(key) or (None,))[0]

    def put(self, key: str, data: bytes) -> None:
        self._require_lease()
        self._call("put_object", Key=f"{self._root}/{key}", Body=data)

    def delete(self, *keys: str) -> None:
        self._require_lease()
        for start in range(0, len(keys), _KEYS_PER_REQUEST):
            doomed = [{"Key": f"{self._root}/{key}"} for key in keys[start : start + _KEYS_PER_REQUEST]]
            for error in self._call("delete_objects", Delete={"Objects": doomed}).get("Errors", ()):
                raise UserError(f"{self}: S3 would not delete {error['Key']}: {error['Message']}")

    def keys(self, prefix: str = "") -> Iterator[str]:
        pages = self._pages(f"{self._root}/{prefix}".rstrip("/") + "/")
        # Consoles show an empty object whose key ends in a slash as a folder.
        return (key[len(self._root) + 1 :] for page in pages for key in page if not key.endswith("/"))

    @contextmanager
    def lock(self) -> Iterator[None]:
        lease = Lease(str(self), lambda: self._tagged(LOCK), self._swap_lock)
        with lease.held():
            self._lease = lease
            try:
                yield
            finally:
                self._lease = None

    def free_bytes(self) -> float:
        return math.inf

    def _require_lease(self) -> None:
        if self._lease and self._lease.lost:
            raise UserError(f"Another driver took over {self} while this one was cut off. See `bigkpca status {self}`.")

    def _swap_lock(self, data: bytes, tag: str | None) -> None:
        condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
        with suppress(_Conflict):
            self._call("put_object", Key=f"{self._root}/{LOCK}", Body=data, **condition)

    def _tagged(self, key: str) -> tuple[bytes, str] | None:
        async def fetch(s3: Any) -> tuple[bytes, str]:
            answer = await s3.get_object(Bucket=self._bucket, Key=f"{self._root}/{key}")
            async with answer["Body"]:
                return await answer["Body"].read(), answer["ETag"]

        try:
            return self._patiently(fetch)
        except FileNotFoundError:
            return None

    def _pages(self, prefix: str) -> Iterator[list[str]]:
        token: dict[str, str] = {}
        while True:
            page = self._call("list_objects_v2", Prefix=prefix, **token)
            yield [entry["Key"] for entry in page.get("Contents", ())]
            if not page["IsTruncated"]:
                return
            token = {"ContinuationToken": page["NextContinuationToken"]}

    def _call(self, method: str, **arguments: Any) -> dict[str, Any]:
        return self._patiently(lambda s3: getattr(s3, method)(Bucket=self._bucket, **arguments))

    def _patiently(self, request: Callable[[Any], Any]) -> Any:
        system = _file_system()
        from aiohttp import ClientError as TransportError
        from botocore import exceptions as boto
        from fsspec.asyn import sync

        async def attempt() -> Any:
            return await request(await system.set_session())

        patience = float(os.environ.get("BIGKPCA_OUTAGE_SECONDS", "300"))
        started = time.monotonic()
        while True:
            try:
                answer = sync(system.loop, attempt)
                _answering[self._address] = True
                return answer
            except boto.ClientError as error:
                if error.response["Error"].get("Code") in _BUSY:
                    _answering.setdefault(self._address, True)
                elif error.response["ResponseMetadata"]["HTTPStatusCode"] not in _PASSING:
                    raise self._refusal(error.response) from None
            except (boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError, TransportError, OSError):
                pass
            except boto.BotoCoreError as error:
                raise UserError(f"{self}: {error}. Check the AWS_ variables in the environment.") from None
            if (waited := time.monotonic() - started) >= patience or not _answering.get(self._address):
                if self._address in _answering:
                    _answering[self._address] = False
                raise UserError(f"{self}: S3 does not answer. Check the network and AWS_ENDPOINT_URL, and try again.")
            time.sleep(min(0.1 + waited / 4, 5))

    def _refusal(self, response: dict[str, Any]) -> Exception:
        code = response["Error"].get("Code")
        if code == "NoSuchKey":
            _answering[self._address] = True
            return FileNotFoundError()
        if code in ("PreconditionFailed", "ConditionalRequestConflict"):
            return _Conflict()
        message = response["Error"].get("Message", code).rstrip(".")
        return UserError(f"{self}: {message}. Check the bucket's name and your AWS credentials.")


@cache
def _file_system() -> Any:
    """s3fs supplies the session and its event loop. Its own calls hide tags, and take a missing bucket for a key."""
    try:
        from s3fs import S3FileSystem
    except ImportError:
        raise UserError('A run on S3 needs s3fs. Install it with `pip install "bigkpca[s3]"`.') from None
    settings = {"retries": {"total_max_attempts": 2, "mode": "standard"}, "max_pool_connections": 64}
    return S3FileSystem(config_kwargs=settings, skip_instance_cache=True)
