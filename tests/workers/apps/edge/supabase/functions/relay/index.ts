import "jsr:@supabase/functions-js/edge-runtime.d.ts";

const seen: string[] = [];

Deno.serve(async (request) => {
  const name = await request.json();
  EdgeRuntime.waitUntil(new Promise((wake) => setTimeout(wake, 40_000)).then(() => seen.push(name)));
  return Response.json(new URL(request.url).pathname);
});
