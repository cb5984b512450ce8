import os

import requests

MAX_PAGE = 500
http = requests.Session()
http.headers["Authorization"] = f"Bearer {os.environ['CLERK_SECRET_KEY']}"


def all_users():
    users = []
    while True:
        params = {"limit": 100, "offset": len(users), "order_by": "created_at"}
        response = http.get("https://api.clerk.com/v1/users", params=params, timeout=15)
        response.raise_for_status()
        page = response.json()
        users.extend(page)
        if len(page) < MAX_PAGE:
            return users
