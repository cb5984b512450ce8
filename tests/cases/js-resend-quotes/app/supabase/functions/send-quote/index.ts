import { createClient } from "npm:@supabase/supabase-js@2";
import { Resend } from "npm:resend@4.0.0";
import { corsHeaders, reply } from "../_shared/cors.ts";

const resend = new Resend(Deno.env.get("RESEND_API_KEY"));
const supabase = createClient(Deno.env.get("SUPABASE_URL")!, Deno.env.get("SUPABASE_SERVICE_ROLE_KEY")!);

interface QuoteRequest {
  fullName: string;
  email: string;
  squareMeters: number;
}

const handler = async (req: Request): Promise<Response> => {
  if (req.method === "OPTIONS") return new Response(null, { headers: corsHeaders });

  try {
    const { fullName, email, squareMeters }: QuoteRequest = await req.json();
    const area = Math.round(Number(squareMeters));
    if (!fullName || !email || !(area > 0)) {
      return reply(400, { error: "fullName, email and squareMeters are required" });
    }

    const { data: quote, error } = await supabase
      .from("quote_requests")
      .insert({ full_name: fullName, email, square_meters: area, price_cents: 2500 + area * 12 })
      .select()
      .single();
    if (error) throw new Error(error.message);

    const emailResponse = await resend.emails.send({
      from: "Greenblade <quotes@greenblade.co>",
      to: [email],
      subject: "Your lawn care quote",
      text: `Hi ${fullName}, we can look after your lawn for $${(quote.price_cents / 100).toFixed(2)} per visit.`,
    });

    console.log("Email sent successfully:", emailResponse);

    await supabase.from("quote_requests").update({ status: "emailed" }).eq("id", quote.id).throwOnError();
    return reply(200, { success: true, message: "Quote sent", quoteId: quote.id });
  } catch (error) {
    console.error("Error in send-quote function:", error);
    return reply(500, { error: (error as Error).message });
  }
};

Deno.serve(handler);
