import formbody from '@fastify/formbody';
import Fastify from 'fastify';
import twilio from 'twilio';

const { TWILIO_ACCOUNT_SID, TWILIO_AUTH_TOKEN, TWILIO_PHONE_NUMBER, PUBLIC_URL, OFFICE_TOKEN } = process.env;
const client = twilio(TWILIO_ACCOUNT_SID, TWILIO_AUTH_TOKEN);

// Tenants text the office about repairs. Each number has at most one open ticket.
const tickets = [];
const seenMessages = new Set();

function attachmentsOf(params) {
  const attachments = [];
  if (Number(params.NumMedia) > 0) {
    attachments.push({ url: params.MediaUrl0, contentType: params.MediaContentType0 });
  }
  return attachments;
}

function openTicketFor(phone) {
  return tickets.find((ticket) => ticket.phone === phone && ticket.status === 'open');
}

const app = Fastify({ logger: true });
await app.register(formbody);

app.post('/twilio/incoming', async (request, reply) => {
  const params = { ...request.body };
  const signature = request.headers['x-twilio-signature'] ?? '';
  if (!twilio.validateRequest(TWILIO_AUTH_TOKEN, signature, `${PUBLIC_URL}${request.url}`, params)) {
    return reply.code(403).send('bad signature');
  }

  const twiml = new twilio.twiml.MessagingResponse();
  if (!seenMessages.has(params.MessageSid)) {
    seenMessages.add(params.MessageSid);
    let ticket = openTicketFor(params.From);
    if (!ticket) {
      ticket = { id: tickets.length + 1, phone: params.From, status: 'open', messages: [] };
      tickets.push(ticket);
      twiml.message(`Thanks, we've opened repair ticket #${ticket.id}. Photos help us a lot.`);
    }
    ticket.messages.push({
      sid: params.MessageSid,
      direction: 'in',
      text: params.Body ?? '',
      attachments: attachmentsOf(params),
    });
  }
  return reply.type('text/xml').send(twiml.toString());
});

app.register(async (office) => {
  office.decorateRequest('ticket', null);
  office.addHook('preHandler', async (request, reply) => {
    if (!OFFICE_TOKEN || request.headers.authorization !== `Bearer ${OFFICE_TOKEN}`) {
      return reply.code(401).send({ error: 'office staff only' });
    }
    if (request.params.id) {
      request.ticket = tickets.find((ticket) => ticket.id === Number(request.params.id));
      if (!request.ticket) return reply.code(404).send({ error: 'no such ticket' });
    }
  });

  office.get('/tickets', async () =>
    tickets.map(({ id, phone, status, messages }) => ({
      id,
      phone,
      status,
      attachments: messages.flatMap((message) => message.attachments).length,
    })),
  );

  office.get('/tickets/:id', async ({ ticket }) => ticket);

  office.post('/tickets/:id/reply', async ({ ticket, body, log }, reply) => {
    if (!body?.text) return reply.code(400).send({ error: 'text is required' });
    try {
      const sent = await client.messages.create({ from: TWILIO_PHONE_NUMBER, to: ticket.phone, body: body.text });
      ticket.messages.push({ sid: sent.sid, direction: 'out', text: body.text, attachments: [] });
      return reply.code(201).send({ sid: sent.sid });
    } catch (err) {
      log.error(err);
      return reply.code(502).send({ error: "the text couldn't be sent" });
    }
  });

  office.post('/tickets/:id/close', async ({ ticket }) => {
    ticket.status = 'closed';
    return { id: ticket.id, status: ticket.status };
  });
});

await app.listen({ port: Number(process.env.PORT ?? 3000) });
