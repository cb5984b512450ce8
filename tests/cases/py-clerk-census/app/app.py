import csv
import hmac
import io
import os

import requests
from clerk_api import all_users
from flask import Flask, Response, abort, request

app = Flask(__name__)
ADMIN_TOKEN = os.environ["ADMIN_TOKEN"]


def primary_email(user):
    addresses = {a["id"]: a["email_address"] for a in user["email_addresses"]}
    return addresses.get(user["primary_email_address_id"], "")


@app.get("/exports/members.csv")
def members_csv():
    if not hmac.compare_digest(request.headers.get("X-Admin-Token", ""), ADMIN_TOKEN):
        abort(401)
    try:
        users = all_users()
    except requests.RequestException:
        app.logger.exception("member export failed")
        abort(502)

    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(["id", "first_name", "last_name", "email"])
    writer.writerows([u["id"], u["first_name"], u["last_name"], primary_email(u)] for u in users)
    return Response(out.getvalue(), mimetype="text/csv")
