"""Mirror Clerk's organizations and memberships."""


def save_choir(db, org):
    db.execute(
        """INSERT INTO choirs (id, name, updated_at) VALUES (?, ?, ?)
           ON CONFLICT (id) DO UPDATE SET name = excluded.name, updated_at = excluded.updated_at
           WHERE excluded.updated_at >= choirs.updated_at""",
        (org["id"], org["name"], org["updated_at"]),
    )


def delete_choir(db, data):
    db.execute("DELETE FROM choirs WHERE id = ?", (data["id"],))


def save_singer(db, data):
    save_choir(db, data["organization"])
    db.execute(
        """INSERT INTO singers (membership_id, choir_id, user_id, role, updated_at)
           VALUES (?, ?, ?, ?, ?)
           ON CONFLICT (membership_id) DO UPDATE SET role = excluded.role, updated_at = excluded.updated_at
           WHERE excluded.updated_at >= singers.updated_at""",
        (
            data["id"],
            data["organization"]["id"],
            data["public_user_data"]["user_id"],
            data["role"],
            data["updated_at"],
        ),
    )


def remove_singer(db, data):
    # Keep the row, so that a late "created" can't let them back in.
    save_singer(db, data)
    db.execute("UPDATE singers SET removed = 1 WHERE membership_id = ?", (data["id"],))


HANDLERS = {
    "organization.created": save_choir,
    "organization.updated": save_choir,
    "organization.deleted": delete_choir,
    "organizationMembership.created": save_singer,
    "organizationMembership.updated": save_singer,
    "organizationMembership.deleted": remove_singer,
}
