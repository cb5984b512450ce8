import { serve } from "https://deno.land/std@0.190.0/http/server.ts";
import Stripe from "https://esm.sh/stripe@18.5.0";
import { createClient } from "https://esm.sh/@supabase/supabase-js@2.57.2";

const stripe = new Stripe(Deno.env.get("STRIPE_SECRET_KEY") || "", { apiVersion: "2025-08-27.basil" });
const admin = createClient(Deno.env.get("SUPABASE_URL") ?? "", Deno.env.get("SUPABASE_SERVICE_ROLE_KEY") ?? "");

serve(async (req) => {
  const { sessionId } = await req.json();
  const session = await stripe.checkout.sessions.retrieve(sessionId);
  if (session.payment_status !== "paid") return Response.json({ paid: false });
  const { data: rows } = await admin.from("purchases").update({ status: "paid" }).eq("session_id", sessionId).select();
  for (const row of rows ?? []) await admin.rpc("add_credits", { who: row.user_id, amount: Number(session.metadata!.credits) });
  return Response.json({ paid: true });
});
