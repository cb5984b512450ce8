import os

import hooks
import store
import stripe
from flask import Flask, abort, jsonify, request
from store import db

stripe.api_key = os.environ["STRIPE_SECRET_KEY"]
SITE = os.getenv("SITE", "http://localhost:5000")
GRINDS = ["whole", "filter", "espresso"]

app = Flask(__name__)
app.register_blueprint(hooks.bp)
app.teardown_appcontext(store.close)
store.setup()


@app.before_request
def bench_only():
    if request.path.startswith("/bench") and request.headers.get("X-Roastery-Key") != os.environ["ROASTERY_KEY"]:
        abort(401)


@app.post("/join")
def join():
    f = request.get_json()
    grind = f.get("grind", "whole")
    bags = f.get("bags", 1)
    if not f.get("email") or not f.get("address") or grind not in GRINDS or bags not in (1, 2, 3, 4):
        return {"error": "need email, address, a grind we do and 1-4 bags"}, 400
    cus = stripe.Customer.create(email=f["email"])
    with db():
        new_id = (
            db()
            .execute(
                "insert into drinkers (email,address,grind,bags,customer) values (?,?,?,?,?)",
                (f["email"], f["address"], grind, bags, cus.id),
            )
            .lastrowid
        )
    s = stripe.checkout.Session.create(
        mode="subscription",
        customer=cus.id,
        line_items=[{"price": os.environ["PRICE_COFFEE_CLUB"], "quantity": bags}],
        success_url=SITE + "/thanks",
        cancel_url=SITE,
    )
    return {"id": new_id, "pay": s.url}, 201


@app.get("/bench/parcels")
def parcels():
    rows = db().execute(
        "select p.*, d.email, d.address from parcels p join drinkers d on d.id=p.drinker_id order by p.id"
    )
    return jsonify([dict(r) for r in rows])


@app.post("/bench/parcels/<int:n>/posted")
def posted(n):
    with db():
        if not db().execute("update parcels set state='posted' where id=?", (n,)).rowcount:
            abort(404)
    return {"ok": True}


if __name__ == "__main__":
    app.run(port=int(os.getenv("PORT", 5000)))
