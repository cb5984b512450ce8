// Evaluates one supabase-js expression, with `admin` as the service role and `caller` as whoever called.
import { serve } from "https://deno.land/std@0.190.0/http/server.ts";
import { createClient } from "https://esm.sh/@supabase/supabase-js@2";

const url = Deno.env.get("SUPABASE_URL")!;
const auth = { persistSession: false, autoRefreshToken: false };

serve(async (request: Request) => {
  const admin = createClient(url, Deno.env.get("SUPABASE_SERVICE_ROLE_KEY")!, { auth });
  const headers = { Authorization: request.headers.get("authorization")! };
  const caller = createClient(url, Deno.env.get("SUPABASE_ANON_KEY")!, { auth, global: { headers } });
  const { data, error, count } = await new Function("admin", "caller", `return ${await request.json()}`)(admin, caller);
  return Response.json(error ? { error: error.code } : (count ?? data));
});
