import secrets

from flask import Blueprint, abort, request

from . import store

fleets = Blueprint("fleets", __name__)


def current_fleet():
    return store.get(f"key:{request.headers.get('X-Api-Key')}") or abort(401)


@fleets.post("/fleets")
def register():
    name = request.get_json().get("name") or abort(400, "name is required")
    fleet_id, api_key = secrets.token_hex(6), secrets.token_urlsafe(24)
    store.mset({f"fleet:{fleet_id}:name": name, f"key:{api_key}": fleet_id})
    return {"id": fleet_id, "api_key": api_key}, 201


@fleets.get("/fleet")
def overview():
    fleet_id = current_fleet()
    limit = sum(map(int, store.hvals(f"fleet:{fleet_id}:plans")))
    return {"name": store.get(f"fleet:{fleet_id}:name"), "vehicle_limit": limit}
