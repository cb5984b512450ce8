import hashlib
import secrets
from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse

from app.runs.receipts import page as receipts
from app.web import forms
from app.web.visitors import csrf_token, this_page

_HERE = Path(__file__).parent
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
ASSETS = {
    "app.css": ("text/css", receipts.STYLE + (_HERE / "static/dashboard.css").read_text("utf-8")),
    "app.js": ("text/javascript", (_HERE / "static/dashboard.js").read_text("utf-8")),
}

_templates = receipts.environment(_HERE / "templates")
_templates.globals["asset_version"] = hashlib.sha256(repr(ASSETS).encode()).hexdigest()[:10]


def page(request: Request, name: str, *, status: int = 200, **values: Any) -> HTMLResponse:
    context = getattr(request.state, "context", None)
    csrf = csrf_token(request, context) if context else None
    notice = forms.waiting_notice(request) if status < 500 else None
    values |= {"path": request.url.path, "this_page": this_page(request), "query": dict(request.query_params)}
    values |= {"notice": notice, "typed": notice.typed if notice else {}, "once": secrets.token_hex(16)}
    html = _templates.get_template(f"{name}.html").render(values, context=context, csrf=csrf)
    response = HTMLResponse(html.encode("utf-8", "replace"), status, {"content-security-policy": _POLICY})
    if notice:
        forms.clear_notice(request, response)
    return response


def error_page(request: Request, status: int, headers: dict[str, str], message: str) -> HTMLResponse:
    title = {404: "Not found", 429: "Too much, too fast", 500: "Something broke", 503: "Back in a moment"}
    response = page(request, "message", status=status, title=title.get(status, "That didn't work"), message=message)
    response.headers.update(headers)
    return response
