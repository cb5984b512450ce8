from pathlib import Path

import yaml

from app.repair.rules import inspect
from app.source.files import Source

OPENINGS = {
    "$flask": """@app.post("/webhook")
def webhook():
    event = stripe.Webhook.construct_event(request.data, request.headers["Stripe-Signature"], SECRET)""",
    "$fastapi": """from fastapi import Request
@app.post("/webhook")
async def webhook(request: Request, tasks: BackgroundTasks):
    event = stripe.Webhook.construct_event(await request.body(), request.headers["Stripe-Signature"], SECRET)""",
    "$express": """app.post('/webhook', express.raw({ type: '*/*' }), async (req, res) => {
  const event = stripe.webhooks.constructEvent(req.body, req.get('stripe-signature'), secret);""",
    "$next": """export async function POST(req: Request) {
  const event = stripe.webhooks.constructEvent(await req.text(), req.headers.get("stripe-signature")!, secret);""",
}
CURES = yaml.safe_load(Path(__file__).with_name("cures.yaml").read_text("utf-8"))
IDIOMS = [
    idiom for file in sorted(Path(__file__).parent.glob("*.yaml")) for idiom in yaml.safe_load(file.read_text("utf-8"))
]


def inspected(folder, files, encode=str.encode):
    for name, text in files.items():
        for mark, opening in OPENINGS.items():
            text = text.replace(mark, opening)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(text))
    return inspect(Source(folder))
