"""Requests per minute, counted in this process or, for several processes, in Redis.

A library such as `limits` asks Redis at every request and fails without it. A twin's call can afford neither.
"""

import logging
import threading
import time

from app.storage.backend import Backend

log = logging.getLogger(__name__)
_RETRY_REDIS_SECONDS = 5


class MinuteCounters:
    """While Redis is away each process counts alone, so that an outage loosens the limits and stops nobody."""

    def __init__(self, backend: Backend) -> None:
        self.redis = None
        if backend.settings.redis_url:
            import redis
            from redis.backoff import NoBackoff
            from redis.retry import Retry

            self.redis = redis.Redis.from_url(
                backend.settings.redis_url, socket_timeout=0.5, socket_connect_timeout=0.5, retry=Retry(NoBackoff(), 1)
            )
        self._lock = threading.Lock()
        self._minute = 0
        self._used: dict[str, int] = {}
        self._in_hand: dict[str, int] = {}
        self._redis_down_until = 0.0

    def take_in_hand(self, key: str) -> bool:
        """Spend a request that `take` has already reserved. It never waits, so an event loop may call it."""
        with self._lock:
            if (minute := int(time.time() // 60)) != self._minute:
                self._minute, self._used, self._in_hand = minute, {}, {}
            if self._in_hand.get(key, 0) > 0:
                self._in_hand[key] -= 1
                return True
            return False

    def take(self, key: str, limit: int) -> bool:
        if self.take_in_hand(key):
            return True
        batch = max(1, limit // 200)
        shared = self._add_in_redis(key, batch)
        with self._lock:
            self._used[key] = used = shared or self._used.get(key, 0) + batch
            granted = min(batch, limit - (used - batch))
            if granted > 0:
                self._in_hand[key] = self._in_hand.get(key, 0) + granted - 1
        return granted > 0

    def _add_in_redis(self, key: str, amount: int) -> int | None:
        if self.redis is None or time.monotonic() < self._redis_down_until:
            return None
        from redis import RedisError

        name = f"twinproof:rate:{self._minute}:{key}"
        try:
            pipeline = self.redis.pipeline()
            pipeline.incrby(name, amount)
            pipeline.expire(name, 120)
            return pipeline.execute()[0]
        except RedisError:
            log.warning("Redis is unreachable; rate limits count per process")
            self._redis_down_until = time.monotonic() + _RETRY_REDIS_SECONDS
            return None

    def close(self) -> None:
        if self.redis:
            self.redis.close()
