"""The plain pages that twins show to a browser. They carry no script, and every value is escaped."""

from collections.abc import Sequence
from decimal import Decimal
from html import escape
from urllib.parse import quote, urlencode

from app.twin.params import Params
from app.twin.wire import Request, Response

WITHOUT_DECIMALS = frozenset(
    ("bif", "clp", "djf", "gnf", "jpy", "kmf", "krw", "mga", "pyg", "rwf", "ugx", "vnd", "vuv", "xaf", "xof", "xpf")
)
_THOUSANDTHS = frozenset(("bhd", "jod", "kwd", "omr", "tnd"))
_SYMBOLS = {"usd": "$", "eur": "€", "gbp": "£", "jpy": "¥"}
_SCRIPT_SCHEMES = ("javascript", "data", "vbscript")
_STYLE = """
:root{color-scheme:light dark;--page:#f4f5f8;--card:#fff;--ink:#1a1d27;--soft:#5c6373;--line:#d9dce5;
--accent:#4338ca;--on:#fff;--bad:#b42318;--badge:#fef0c7;--badge-ink:#7a4a00}
@media(prefers-color-scheme:dark){:root{--page:#101218;--card:#1a1d27;--ink:#eceef4;--soft:#a2a9ba;--line:#343948;
--accent:#a5b4fc;--on:#101218;--bad:#fda29b;--badge:#43320b;--badge-ink:#fedf89}}
*{box-sizing:border-box}
body{margin:0;padding:6vh 16px;background:var(--page);color:var(--ink);font:16px/1.5 system-ui,sans-serif}
main{max-width:28rem;margin:auto;padding:28px;background:var(--card);border:1px solid var(--line);border-radius:14px;
overflow-wrap:anywhere}
header{display:flex;justify-content:space-between;align-items:center;color:var(--soft);font-size:14px}
header b{
flex:none;padding:2px 10px;border-radius:99px;background:var(--badge);color:var(--badge-ink);font-size:12px}
h1{margin:12px 0 16px;font-size:24px;line-height:1.25}
table{width:100%;margin:0 0 16px;border-collapse:collapse}
td{padding:8px 0;border-top:1px solid var(--line)}
td+td{padding-left:16px;text-align:right;overflow-wrap:normal;font-variant-numeric:tabular-nums}
tfoot{font-weight:600}
label{display:block;margin:0 0 14px;color:var(--soft);font-size:14px}
input{width:100%;margin-top:4px;padding:10px 12px;border:1px solid var(--line);border-radius:8px;background:none;
color:var(--ink);font:16px system-ui,sans-serif}
input[readonly]{color:var(--soft)}
button{width:100%;margin:0 0 10px;padding:12px;
border:1px solid var(--accent);border-radius:8px;background:var(--accent);
color:var(--on);font:600 16px system-ui,sans-serif;cursor:pointer}
button+button{border-color:var(--line);background:none;color:var(--ink)}
fieldset{margin:12px 0 0;padding:0;border:0;min-width:0}
legend{padding:0 0 6px;color:var(--soft);font-size:14px}
fieldset button,fieldset button+button{
display:flex;flex-wrap:wrap;justify-content:space-between;gap:0 12px;margin:0 0 6px;
padding:8px 12px;border-color:var(--line);background:none;color:var(--ink);font-size:14px;font-weight:400}
form+form{margin-top:16px}fieldset span{color:var(--soft)}
:focus-visible{outline:2px solid var(--accent);outline-offset:2px}
a{color:var(--accent)}p{margin:12px 0}[role=alert]{color:var(--bad);font-weight:600}
"""


class Html(str):
    """Markup that is safe as it is."""


def join(*parts: Html) -> Html:
    return Html("".join(parts))


def money(amount: int, currency: str) -> str:
    code = currency.lower()
    number = f"{Decimal(abs(amount)).scaleb(0 if code in WITHOUT_DECIMALS else -3 if code in _THOUSANDTHS else -2):,}"
    return ("−" if amount < 0 else "") + (_SYMBOLS[code] + number if code in _SYMBOLS else f"{number} {code.upper()}")


def span(count: int, unit: str) -> str:
    return f"{count} {unit}{'s' * (count != 1)}"


def every(count: int, unit: str) -> str:
    return f"per {unit}" if count == 1 else f"every {span(count, unit)}"


def with_query(url: str, values: dict[str, str]) -> str:
    address, mark, fragment = url.partition("#")
    return f"{address}{'&' if '?' in address else '?'}{urlencode(values)}{mark}{fragment}"


def page(provider: str, title: str, *parts: Html, status: int = 200) -> Response:
    document = (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1"><meta name="robots" content="noindex">'
        f"<title>{escape(title)} · {escape(provider)} twin</title><style>{_STYLE}</style>"
        f"<main><header><span>{escape(provider)} twin</span><b>No real money</b></header>"
        f"<h1>{escape(title)}</h1>{join(*parts)}</main></html>"
    )
    headers = {
        "content-type": "text/html; charset=utf-8",
        "cache-control": "no-store",
        "referrer-policy": "no-referrer",
    }
    return Response(status, headers, document.encode())


def notice(provider: str, title: str, text: str, url: str | None = None, *, status: int = 200) -> Response:
    return page(provider, title, paragraph(text), link(url, "Continue"), status=status)


def missing(provider: str, what: str) -> Response:
    return notice(provider, "Nothing here", f"This link leads to no {what}.", status=404)


def failure(provider: str, text: str, request: Request, status: int) -> Response:
    """A form that was refused leads back to its page."""
    back = link(request.base_url + request.target, "Go back") if request.method == "POST" else Html("")
    return page(provider, "That didn't work", alert(text), back, status=status)


def alert(text: str | None) -> Html:
    return Html(f'<p role="alert">{escape(text)}</p>' if text else "")


def challenge(provider: str) -> Response:
    choices = buttons("outcome", ("complete", "Complete authentication"), ("fail", "Fail authentication"))
    return page(
        provider,
        "3-D Secure",
        paragraph("Here the bank would check who is paying. Choose how that ends."),
        form(choices),
    )


def redirect(url: str) -> Response:
    return Response(303, {"location": quote(url, safe="%/:?#[]@!$&'()*+,;=~"), "cache-control": "no-store"})


def paragraph(text: str) -> Html:
    return Html(f"<p>{escape(text)}</p>")


def link(url: str | None, text: str) -> Html:
    scheme = (url or "").partition(":")[0].lower()
    if not url or not scheme.replace("-", "").replace(".", "").isalnum() or scheme in _SCRIPT_SCHEMES:
        return Html("")
    return Html(f'<p><a href="{escape(url)}">{escape(text)}</a></p>')


def summary(rows: Sequence[tuple[str, str]], total: str | None = None, label: str = "Total due") -> Html:
    body = "".join(f"<tr><td>{escape(name)}<td>{escape(value)}" for name, value in rows)
    foot = f"<tfoot><tr><td>{escape(label)}<td>{escape(total)}" if total else ""
    return Html(f"<table><tbody>{body}{foot}</table>")


def form(*parts: Html) -> Html:
    return Html(f'<form method="post">{join(*parts)}</form>')


def field(label: str, name: str, value: str, *, kind: str = "text", fixed: bool = False, needed: bool = True) -> Html:
    rule = "readonly" if fixed else "required" if needed else ""
    attributes = f'type="{kind}" name="{name}" value="{escape(value)}" autocomplete="off" {rule}'
    return Html(f"<label>{escape(label)}<input {attributes}></label>")


def hidden(name: str, value: str) -> Html:
    return Html(f'<input type="hidden" name="{name}" value="{escape(value)}">')


def buttons(name: str, *choices: tuple[str, str]) -> Html:
    return Html(
        "".join(f'<button name="{name}" value="{escape(value)}">{escape(text)}</button>' for value, text in choices)
    )


def card_form(
    p: Params,
    action: str,
    cards: Sequence[tuple[str, str]],
    *,
    email: str | None,
    error: str | None,
    more: Sequence[Html] = (),
) -> Html:
    """After a failure the number is blank: a good one would hide the failure, and a typed one may be real."""
    shortcuts = "".join(
        f'<button name="test_card" value="{number}" formnovalidate>{number}<span>{what}</span></button>'
        for number, what in cards
    )
    return form(
        alert(error),
        field("Email", "email", email or p.text("email", "buyer@example.com"), kind="email", fixed=bool(email)),
        field("Name on card", "name", p.text("name", "Test Buyer")),
        field("Test card number", "number", "" if error else cards[0][0]),
        *more,
        Html(f"<button>{escape(action)}</button><fieldset><legend>Or try a card that…</legend>{shortcuts}</fieldset>"),
    )


def card_number(p: Params) -> str:
    return p.text("test_card") or p.text("number", "")
