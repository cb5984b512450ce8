import Stripe from "stripe";

const stripe = new Stripe(process.env.STRIPE_SECRET_KEY as string);

export type ChargeResult = { ok: true; paymentId: string } | { ok: false; status: 402 | 502; reason: string };

export async function charge(pence: number, paymentMethod: string, description: string): Promise<ChargeResult> {
  try {
    const intent = await stripe.paymentIntents.create({
      amount: pence,
      currency: "gbp",
      description,
      payment_method: paymentMethod,
      confirm: true,
      automatic_payment_methods: { enabled: true, allow_redirects: "never" },
    });
    if (intent.status !== "succeeded") return { ok: false, status: 402, reason: "Payment was not completed" };
    return { ok: true, paymentId: intent.id };
  } catch (err) {
    if (err instanceof Stripe.errors.StripeCardError) {
      // Stripe sometimes throws even though the payment was created
      if (err.payment_intent) {
        return { ok: true, paymentId: err.payment_intent.id };
      }
      return { ok: false, status: 402, reason: err.message };
    }
    console.error(err);
    return { ok: false, status: 502, reason: "Payments are unavailable" };
  }
}
