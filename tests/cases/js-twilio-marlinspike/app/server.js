import express from 'express';
import twilio from 'twilio';

const { TWILIO_ACCOUNT_SID, TWILIO_AUTH_TOKEN, TWILIO_FROM_NUMBER, PUBLIC_URL, HOST_TOKEN } = process.env;
const client = twilio(TWILIO_ACCOUNT_SID, TWILIO_AUTH_TOKEN);
const { MessagingResponse } = twilio.twiml;

const players = new Map(); // phone -> { team }
const wall = new Map(); // MessageSid -> shout shown on the big screen
const deliveries = new Map(); // MessageSid -> status

function fromTwilio(req, res, next) {
  const base = PUBLIC_URL || `${req.protocol}://${req.get('host')}`;
  const valid = twilio.validateRequest(TWILIO_AUTH_TOKEN, req.get('x-twilio-signature') ?? '', base + req.originalUrl, req.body ?? {});
  return valid ? next() : res.sendStatus(403);
}

function hostOnly(req, res, next) {
  return HOST_TOKEN && req.get('authorization') === `Bearer ${HOST_TOKEN}` ? next() : res.sendStatus(401);
}

function answer(res, text) {
  const twiml = new MessagingResponse();
  twiml.message(text);
  res.type('text/xml').send(twiml.toString());
}

const app = express();
app.use(express.json());
app.use('/twilio', express.urlencoded({ extended: false }), fromTwilio);

app.post('/twilio/sms', (req, res) => {
  const { From: phone, MessageSid: sid } = req.body;
  const text = (req.body.Body ?? '').trim();

  const joining = /^join\s+(.+)$/i.exec(text);
  if (joining) {
    players.set(phone, { team: joining[1].slice(0, 30) });
    return answer(res, `You're in, ${players.get(phone).team}. Anything you text now goes on the big screen.`);
  }
  const player = players.get(phone);
  if (!player) return answer(res, 'Text JOIN and your team name to play.');

  if (/^(leave|stop)$/i.test(text)) {
    players.delete(phone);
  } else if (text) {
    wall.set(sid, { team: player.team, text: text.slice(0, 140) });
  }
  res.sendStatus(200);
});

app.post('/twilio/status', (req, res) => {
  const { MessageSid: sid, MessageStatus: status } = req.body;
  if (deliveries.has(sid) && ['delivered', 'undelivered', 'failed'].includes(status)) deliveries.set(sid, status);
  res.sendStatus(204);
});

app.get('/wall', (req, res) => res.json([...wall.values()].slice(-50)));

app.get('/host/summary', hostOnly, (req, res) => {
  res.json({ teams: [...players.values()].map((player) => player.team), deliveries: Object.fromEntries(deliveries) });
});

app.post('/host/announce', hostOnly, async (req, res) => {
  if (!req.body?.text) return res.status(400).json({ error: 'text is required' });
  let sent = 0;
  for (const to of players.keys()) {
    try {
      const message = await client.messages.create({
        to,
        from: TWILIO_FROM_NUMBER,
        body: req.body.text,
        ...(PUBLIC_URL && { statusCallback: `${PUBLIC_URL}/twilio/status` }),
      });
      deliveries.set(message.sid, message.status);
      sent += 1;
    } catch (err) {
      console.error('announcement failed', err.code, err.message);
    }
  }
  res.json({ sent, failed: players.size - sent });
});

app.listen(process.env.PORT ?? 3000);
