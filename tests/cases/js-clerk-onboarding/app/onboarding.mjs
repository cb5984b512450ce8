import pg from "pg";
import { Resend } from "resend";

export const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
const resend = new Resend(process.env.RESEND_API_KEY);

await pool.query(`
  CREATE TABLE IF NOT EXISTS profiles (
    clerk_id text PRIMARY KEY,
    display_name text NOT NULL,
    email text
  )`);

async function sendWelcome(userId, email, name) {
  const { error } = await resend.emails.send(
    {
      from: process.env.MAIL_FROM || "hello@makersguild.io",
      to: email,
      subject: "Welcome to the Makers Guild",
      text: `Hi ${name}, your profile is live.`,
    },
    { idempotencyKey: `welcome/${userId}` },
  );
  if (error) throw new Error(`welcome email failed: ${error.message}`);
}

export async function onboard(user) {
  const known = await pool.query("SELECT 1 FROM profiles WHERE clerk_id = $1", [user.id]);
  if (known.rowCount) return;

  const address = user.email_addresses.find((e) => e.id === user.primary_email_address_id) ?? user.email_addresses[0];
  const email = address?.email_address ?? null;
  const name = [user.first_name, user.last_name].filter(Boolean).join(" ") || "Maker";

  if (email) await sendWelcome(user.id, email, name);
  await pool.query("INSERT INTO profiles VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", [user.id, name, email]);
}
