"""Evidence, archives and imported specs: in a folder, or in S3."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from app.settings import Settings
from app.storage.errors import Unavailable
from app.storage.files import write_durably


class Blobs(Protocol):
    def put(self, key: str, data: bytes) -> None: ...

    def get(self, key: str) -> bytes | None: ...

    def delete(self, key: str) -> None:
        """Deleting what isn't there is no error."""

    def check(self) -> None:
        """Raise Unavailable unless the store can be used."""


class FolderBlobs:
    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, key: str, data: bytes) -> None:
        with self._translated():
            write_durably(self.root / key, data)

    def get(self, key: str) -> bytes | None:
        with self._translated():
            try:
                return (self.root / key).read_bytes()
            except FileNotFoundError:
                return None

    def delete(self, key: str) -> None:
        with self._translated():
            (self.root / key).unlink(missing_ok=True)

    def check(self) -> None:
        with self._translated():
            self.root.mkdir(parents=True, exist_ok=True, mode=0o700)
            if not os.access(self.root, os.W_OK):
                raise PermissionError(13, "Permission denied")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unavailable(
                cause=f"The data folder can't be used ({error.strerror}).",
                next_step="Check the permissions and free space of TWINPROOF_HOME.",
            ) from error


class S3Blobs:
    def __init__(self, settings: Settings) -> None:
        import boto3
        from botocore.config import Config

        self.bucket = settings.s3_bucket
        self.client = boto3.client(
            "s3",
            endpoint_url=settings.s3_endpoint_url or None,
            region_name=settings.s3_region,
            aws_access_key_id=settings.s3_access_key_id or None,
            aws_secret_access_key=settings.s3_secret_access_key or None,
            config=Config(
                connect_timeout=3,
                read_timeout=20,
                retries={"total_max_attempts": 2, "mode": "standard"},
                max_pool_connections=40,
                # Stores other than Amazon's often lack host-style buckets and the newer checksums.
                s3={"addressing_style": "path" if settings.s3_endpoint_url else "auto"},
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
            ),
        )

    def put(self, key: str, data: bytes) -> None:
        with self._translated():
            self.client.put_object(Bucket=self.bucket, Key=key, Body=data)

    def get(self, key: str) -> bytes | None:
        with self._translated():
            try:
                return self.client.get_object(Bucket=self.bucket, Key=key)["Body"].read()
            except self.client.exceptions.NoSuchKey:
                return None

    def delete(self, key: str) -> None:
        with self._translated():
            self.client.delete_object(Bucket=self.bucket, Key=key)

    def check(self) -> None:
        with self._translated():
            self.client.head_bucket(Bucket=self.bucket)

    def create_bucket(self) -> None:
        try:
            self.check()
        except Unavailable:
            with self._translated():
                region = self.client.meta.region_name
                location = (
                    {} if region == "us-east-1" else {"CreateBucketConfiguration": {"LocationConstraint": region}}
                )
                self.client.create_bucket(Bucket=self.bucket, **location)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (BotoCoreError, ClientError) as error:
            raise Unavailable(cause="The blob store can't be used now.", next_step="Try again in a moment.") from error
