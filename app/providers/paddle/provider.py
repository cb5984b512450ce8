"""Paddle's manners on the wire."""

from typing import Any

from app.providers.paddle import FINGERPRINT, base, notifications, pages, stories
from app.twin.objects import public
from app.twin.params import Params
from app.twin.provider import Provider
from app.twin.refusals import ApiError, Refusal
from app.twin.routes import Operation
from app.twin.stories import Catalogue, Listings, Payments, Subscriptions, Webhooks
from app.twin.timing import HOUR, MINUTE
from app.twin.world import World

__all__ = ["PROVIDER", "pages"]


class Paddle(Provider):
    name = "paddle"
    fingerprint = FINGERPRINT
    api = base.api
    time_step = base.TIME_STEP
    webhook_timeout = 5.0
    retry_schedule = (3 * MINUTE,) * 20 + (51 * MINUTE,) * 27 + (3.6 * HOUR,) * 13
    stories = {
        Webhooks: notifications.PaddleWebhooks,
        Payments: stories.PaddlePayments,
        Subscriptions: stories.PaddleSubscriptions,
        Catalogue: stories.PaddleCatalogue,
        Listings: stories.PaddleListings,
    }
    errors = {
        "no_key": (403, "authentication_missing", "Authentication header missing."),
        "bad_key": (401, "invalid_token", "Invalid API key."),
        "rate_limited": (
            429,
            "too_many_requests",
            "IP address exceeded the allowed rate limit. Retry after the number of seconds in the Retry-After header.",
        ),
        "forbidden": (403, "forbidden", "You aren't permitted to perform this request."),
        "rejected": (400, "invalid_field", "Request does not pass validation."),
        "server_error": (500, "internal_error", "An internal error has occurred."),
        "bad_gateway": (502, "bad_gateway", "Bad gateway."),
        "malformed": (400, "invalid_json", ""),
        "missing": (400, "bad_request", ""),
        "invalid": (400, "bad_request", ""),
    }
    differences = (
        "No tax is calculated, price overrides by country are kept but not applied, and a transaction takes the"
        " currency of its first price. `payout_totals` is null.",
        "Discounts, pricing previews, reports, simulations, saved payment methods and the notification log are not"
        " modelled. The sandbox's own delivery log takes the place of the last.",
        "`checkout.url` opens the twin's pay page, as Paddle.js can't be pointed at a twin. If you give a URL of your"
        " own, the page is still at `/checkout?_ptxn=<id>`.",
        "A failed renewal is retried seven times in 30 days, and then the subscription is canceled. The gaps are the"
        " twin's own. A refund is approved after ten minutes.",
        "Credit from a downgrade stays with its subscription, not its customer.",
        "Notifications follow the schedule of a live account, not a sandbox's. Lists order by id only.",
    )

    def new_settings(self, w: World) -> dict[str, str]:
        return {
            "api_key": f"pdl_sdbx_apikey_{base.new_id(w, '')[1:]}_{w.token(22)}_{w.token(3)}",
            "publishable_key": f"test_{w.hex(27)}",
            "webhook_secret": notifications.new_secret(w, base.new_id(w, "ntfset")),
            "base_url": "https://sandbox-api.paddle.com",
        }

    def present(self, w: World, operation: Operation, params: Params, result: Any) -> Any:
        meta = {"request_id": w.uuid()}
        if isinstance(result, base.Page):
            return {"data": [public(one) for one in result.data], "meta": meta | {"pagination": result.pagination}}
        return {"data": public(result) if isinstance(result, dict) else result, "meta": meta}

    def explain(self, w: World, refusal: Refusal) -> ApiError:
        error = super().explain(w, refusal)
        if refusal.param:
            error.message, error.details["errors"] = (
                "Invalid request.",
                [{"field": refusal.param, "message": refusal.message}],
            )
        return error

    def error_body(self, w: World, error: ApiError) -> Any:
        body = {
            "type": "api_error" if error.status >= 429 else "request_error",
            "code": error.code,
            "detail": error.message,
            "documentation_url": f"https://developer.paddle.com/v1/errors/shared/{error.code}",
        }
        fields = {"errors": error.details["errors"]} if "errors" in error.details else {}
        return {"error": body | fields, "meta": {"request_id": w.uuid()}}

    def acknowledged(self, status: int) -> bool:
        return status == 200


PROVIDER = Paddle()
