import db from "./db.js";

function primaryEmail(user) {
  const entry = user.email_addresses.find((e) => e.id === user.primary_email_address_id);
  return entry?.email_address ?? null;
}

function displayName(user) {
  const full = [user.first_name, user.last_name].filter(Boolean).join(" ");
  return full || user.username || "New singer";
}

// We don't want Clerk's generated placeholder, only real photos.
const photoOf = (user) => (user.has_image ? user.image_url : null);

function thumbnail(src) {
  const url = new URL(src);
  url.searchParams.set("width", "96");
  url.searchParams.set("height", "96");
  url.searchParams.set("fit", "crop");
  return url.toString();
}

export function saveSinger(user) {
  db.prepare(
    `INSERT INTO singers (clerk_id, name, email, avatar, synced_at)
     VALUES (@id, @name, @email, @avatar, @at)
     ON CONFLICT (clerk_id) DO UPDATE SET
       name = excluded.name, email = excluded.email, avatar = excluded.avatar, synced_at = excluded.synced_at
     WHERE excluded.synced_at >= singers.synced_at`,
  ).run({
    id: user.id,
    name: displayName(user),
    email: primaryEmail(user),
    avatar: thumbnail(photoOf(user)),
    at: user.updated_at,
  });
}

export function removeSinger(id) {
  db.prepare("DELETE FROM singers WHERE clerk_id = ?").run(id);
}
