import sqlite3
from contextlib import closing

import stripe
from billing import bill
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel

app = FastAPI(title="Little Acorns")


def run(sql, *params):
    with closing(sqlite3.connect("acorns.db")) as conn, conn:
        return conn.execute(sql, params).fetchall()


run("CREATE TABLE IF NOT EXISTS families (customer_id TEXT PRIMARY KEY, name TEXT)")
run("CREATE TABLE IF NOT EXISTS billed (customer_id TEXT, month TEXT, PRIMARY KEY (customer_id, month))")


class Family(BaseModel):
    name: str
    email: str


class BillingRun(BaseModel):
    month: str


@app.exception_handler(stripe.StripeError)
def stripe_failed(_request, _exc):
    return JSONResponse({"detail": "Stripe refused the request. It is safe to try again."}, status_code=502)


@app.post("/families", status_code=201)
def enrol(family: Family):
    customer = stripe.Customer.create(name=family.name, email=family.email)
    run("INSERT INTO families VALUES (?, ?)", customer.id, family.name)
    return {"id": customer.id}


@app.get("/families")
def families():
    rows = run(
        "SELECT name, group_concat(month) FROM families LEFT JOIN billed USING (customer_id) GROUP BY customer_id"
    )
    return [{"name": name, "billed": months.split(",") if months else []} for name, months in rows]


@app.post("/billing-runs")
def billing_run(body: BillingRun):
    due = run("SELECT customer_id FROM families EXCEPT SELECT customer_id FROM billed WHERE month = ?", body.month)
    for (customer_id,) in due:
        bill(customer_id, body.month)
        run("INSERT OR IGNORE INTO billed VALUES (?, ?)", customer_id, body.month)
    return {"billed": len(due)}
