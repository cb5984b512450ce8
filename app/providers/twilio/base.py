"""What Twilio's resources share."""

from collections.abc import Callable
from itertools import islice

from app.twin.objects import Json, Kind, public
from app.twin.params import Params, encode_form
from app.twin.refusals import ApiError
from app.twin.routes import Api
from app.twin.world import World

api = Api()

ACCOUNT = "/2010-04-01/Accounts/{account_sid}"
LARGEST_PAGE = 1000


def sid(w: World, prefix: str) -> str:
    return prefix + w.hex(32)


def not_found(w: World) -> ApiError:
    return ApiError(404, 20404, f"The requested resource {w.request.path} was not found")


def find(w: World, kind: Kind, object_sid: str) -> Json:
    value = w.get(kind, object_sid)
    if value is None:
        raise not_found(w)
    return value


def own_account(w: World, account_sid: str) -> str:
    if not w.lenient and account_sid != w.settings["account_id"]:
        raise not_found(w)
    return account_sid


def listing(
    w: World, p: Params, kind: Kind, key: str, where: Json | None = None, keep: Callable[[Json], bool] | None = None
) -> Json:
    size, number = min(p.integer("PageSize", 50, least=1), LARGEST_PAGE), p.integer("Page", 0)
    token = p.text("PageToken")
    after = w.rank(kind, token[2:]) if token else None
    if token and after is None:
        raise p.invalid("PageToken", "is not a token from this list")
    found = list(islice(filter(keep, w.select(kind, where, after=after, descending=True, batch=size + 1)), size + 1))
    rows = [public(one) for one in found[:size]]
    filters = {name: value for name, value in p.values.items() if name not in ("Page", "PageToken")} | {
        "PageSize": size
    }
    old_style = w.request.path.startswith("/2010")

    def link(**paging: object) -> str:
        return f"{'' if old_style else w.base_url}{w.request.path}?{encode_form(filters | paging)}"

    following = link(Page=number + 1, PageToken=f"PA{rows[-1]['sid']}") if len(found) > size else None
    own, paging = link(Page=number, **p.given("PageToken")), {"page": number, "page_size": size}
    if old_style:
        links = {"first_page_uri": link(Page=0), "next_page_uri": following, "previous_page_uri": None, "uri": own}
        return {key: rows, "start": number * size, "end": number * size + max(len(rows) - 1, 0)} | paging | links
    links = {"first_page_url": link(Page=0), "next_page_url": following, "previous_page_url": None, "url": own}
    return {key: rows, "meta": {"key": key} | paging | links}
