"""Apps that nobody can sign up to, and requests that only staff may make."""

import pytest

from tests.drive.support import explored
from tests.drive.test_exploring import EXPRESS, NODE

ACCOUNTS = """
    import Database from "better-sqlite3";
    import bcrypt from "bcryptjs";
    const db = new Database("shop.db"), sessions = new Map();
    db.exec(`create table if not exists users (
      id integer primary key, email text unique not null, password_hash text, role text default 'member')`);
    app.post("/login", (req, res) => {
      const user = db.prepare("select * from users where email = ?").get(req.body.email);
      if (!user || !bcrypt.compareSync(req.body.password, user.password_hash)) return res.sendStatus(401);
      const token = crypto.randomUUID();
      sessions.set(`Bearer ${token}`, user);
      res.json({ token });
    });
    app.post("/admin/clients", async (req, res) => {
      const user = sessions.get(req.headers.authorization);
      if (user?.role !== "admin") return res.sendStatus(user ? 403 : 401);
      res.json(await stripe.customers.create({ email: user.email }));
    });
"""
SIGN_UP = """
    app.post("/signup", (req, res) => {
      const hash = bcrypt.hashSync(req.body.password, 10);
      db.prepare("insert into users (email, password_hash) values (?, ?)").run(req.body.email, hash);
      res.status(201).json({});
    });
"""


@pytest.mark.parametrize("way_up", ["", SIGN_UP], ids=["with no sign-up", "after a sign-up"])
def test_she_signs_in_as_staff_where_the_diff_is_in_what_only_staff_may_do(tmp_path, cache, way_up):
    with explored(tmp_path, cache, {**NODE, "server.js": EXPRESS + ACCOUNTS + way_up}, ["server.js"]) as app:
        walk = app.replay("/admin/clients", signed_in=True)

        assert walk.steps[-1].worked and app.sent("customers.create")["email"] == walk.subject.person.email
        assert app.rows("users")[-1]["role"] == "admin"


AT_CLERK = """
    import { clerkClient, clerkMiddleware, getAuth } from "@clerk/express";
    app.use(clerkMiddleware());
    app.post("/admin/clients", async (req, res) => {
      const { userId, sessionClaims } = getAuth(req);
      const role = userId && ROLE;
      if (role !== "ADMIN") return res.sendStatus(userId ? 403 : 401);
      res.json(await stripe.customers.create({ metadata: { role } }));
    });
"""


@pytest.mark.parametrize(
    "role", ["sessionClaims.metadata?.role", "(await clerkClient.users.getUser(userId)).publicMetadata.role"]
)
def test_her_role_is_at_clerk_where_the_app_reads_it_there(tmp_path, cache, role):
    package = NODE["package.json"] | {"dependencies": NODE["package.json"]["dependencies"] | {"@clerk/express": "^1"}}
    files = {**NODE, "package.json": package, "server.js": EXPRESS + AT_CLERK.replace("ROLE", role)}

    with explored(tmp_path, cache, files, ["server.js"]) as app:
        assert app.replay("/admin/clients").steps[-1].worked
        assert app.sent("customers.create")["metadata"] == {"role": "ADMIN"}
