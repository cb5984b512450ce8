import { serve } from "https://deno.land/std@0.190.0/http/server.ts";
import Stripe from "https://esm.sh/stripe@18.5.0";
import { createClient } from "https://esm.sh/@supabase/supabase-js@2.57.2";

const stripe = new Stripe(Deno.env.get("STRIPE_SECRET_KEY") || "", { apiVersion: "2025-08-27.basil" });
const admin = createClient(Deno.env.get("SUPABASE_URL") ?? "", Deno.env.get("SUPABASE_SERVICE_ROLE_KEY") ?? "");
const BUNDLES: Record<string, string> = { small: "price_1SmallBundle", large: "price_1LargeBundle" };

serve(async (req) => {
  try {
    const { data } = await admin.auth.getUser(req.headers.get("Authorization")!.replace("Bearer ", ""));
    if (!data.user?.email) throw new Error("User not authenticated");
    const { bundle } = await req.json();
    if (!BUNDLES[bundle]) throw new Error("Invalid bundle");
    const customers = await stripe.customers.list({ email: data.user.email, limit: 1 });
    const session = await stripe.checkout.sessions.create({
      customer: customers.data[0]?.id,
      customer_email: customers.data.length ? undefined : data.user.email,
      line_items: [{ price: BUNDLES[bundle], quantity: 1 }],
      mode: "payment",
      metadata: { credits: bundle === "small" ? "10" : "50" },
      success_url: `${req.headers.get("origin")}/success?session_id={CHECKOUT_SESSION_ID}`,
    });
    await admin.from("purchases").insert({ user_id: data.user.id, session_id: session.id });
    return Response.json({ url: session.url });
  } catch (error) {
    return Response.json({ error: (error as Error).message }, { status: 500 });
  }
});
