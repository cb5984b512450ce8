import hmac
import time

import httpx

from app.config import config


async def create_transaction(venue_id: str, screens: int) -> dict:
    async with httpx.AsyncClient(base_url=config.paddle_url) as client:
        res = await client.post(
            "/transactions",
            headers={"Authorization": f"Bearer {config.paddle_api_key}"},
            json={
                "items": [{"price_id": config.paddle_screen_price_id, "quantity": screens}],
                "custom_data": {"venue_id": venue_id},
            },
        )
    return res.raise_for_status().json()["data"]


def verify(header: str, body: bytes) -> bool:
    first, *signatures = header.split(";")
    ts = first.removeprefix("ts=")
    if not ts.isdigit() or abs(time.time() - int(ts)) > 30:
        return False
    digest = hmac.digest(config.paddle_webhook_secret.encode(), f"{ts}:".encode() + body, "sha256").hex()
    return any(hmac.compare_digest(f"h1={digest}", signature) for signature in signatures)
