"""What the planner makes of an explored app."""

from app.proof.explore.planner import Planner
from tests.drive.support import explored
from tests.drive.test_exploring import FASTAPI, PYTHON

SHOP = """
    from pydantic import BaseModel

    customers, waiting = {}, set()

    class Who(BaseModel):
        email: str

    @app.post("/checkout")
    def checkout(who: Who):
        waiting.add(who.email)
        price = {"currency": "usd", "unit_amount": 500, "product_data": {"name": "Pass"}}
        return {"url": stripe.checkout.Session.create(
            mode="payment", success_url="https://shop.example/done", customer_creation="always",
            client_reference_id=who.email, line_items=[{"price_data": price, "quantity": 1}],
        ).url}

    @app.post("/webhook")
    async def webhook(request: Request):
        signature, secret = request.headers.get("stripe-signature"), os.environ["STRIPE_WEBHOOK_SECRET"]
        event = stripe.Webhook.construct_event(await request.body(), signature, secret)
        if event.type == "checkout.session.completed":
            customers[event.data.object.client_reference_id] = event.data.object.customer

    @app.get("/account")
    def account(email: str):
        return {"paid": email in customers}

    @app.post("/download")
    def download(who: Who):
        if who.email not in customers:
            raise HTTPException(402)
        return {"file": "guide.pdf"}

    @app.post("/charges")
    def charges(who: Who):
        if who.email in customers or who.email not in waiting:
            return {"count": 0}
        try:
            return {"count": len(stripe.Charge.list(limit="none").data)}
        except stripe.StripeError:
            raise HTTPException(400)
"""


def test_a_request_that_only_the_provider_refuses_is_no_gate(cache, tmp_path):
    with explored(tmp_path, cache, {**PYTHON, "main.py": FASTAPI + SHOP}) as app:
        app.tree.renew()
        plan = Planner(app.tree, {"stripe": frozenset({"checkout.session.completed"})}, {}).make([])

    (journey,) = (each for each in plan.journeys if each.name == "POST /checkout")
    assert {"POST /download", "POST /charges"} <= {call.name for call in journey.uses}
    assert [call.name for call in journey.gates] == ["POST /download"]


NOTES = """
    import sqlite3
    def query(sql):
        with sqlite3.connect("app.db") as db:
            return db.execute(sql).fetchall()
    query("CREATE TABLE IF NOT EXISTS drafts (id INTEGER PRIMARY KEY, title TEXT)")

    @app.get("/drafts/new")
    def new_draft():
        return {"made": not query("INSERT INTO drafts (title) VALUES ('Untitled draft')")}

    @app.get("/drafts")
    def drafts():
        return [{"title": title} for title, in query("SELECT title FROM drafts")]
"""


def test_a_page_that_adds_to_another_at_each_look_is_not_read_back(cache, tmp_path):
    with explored(tmp_path, cache, {**PYTHON, "main.py": FASTAPI + SHOP + NOTES}) as app:
        app.tree.renew()
        plan = Planner(app.tree, {"stripe": frozenset({"checkout.session.completed"})}, {}).make([])

    read = {call.name for journey in plan.journeys for call in journey.reads}
    assert "GET /drafts" in read and "GET /drafts/new" not in read
