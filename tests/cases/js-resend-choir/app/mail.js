import { Resend } from 'resend';

const resend = new Resend(process.env.RESEND_API_KEY);
const FROM = process.env.MAIL_FROM;
const APP_URL = process.env.APP_URL ?? 'http://localhost:3000';

async function send({ to, replyTo, subject, text }) {
  const result = await resend.emails.send({ from: FROM, to, replyTo, subject, text });
  return result.data?.id ?? null;
}

export function sendInvitation(choir, invitation) {
  return send({
    to: invitation.email,
    replyTo: choir.email,
    subject: `Come and sing with ${choir.name}`,
    text: `You are invited to join ${choir.name}. Accept here: ${APP_URL}/join/${invitation.token}`,
  });
}

export function sendReminder(choir, singer, when) {
  return send({
    to: singer.email,
    replyTo: choir.email,
    subject: `${choir.name} rehearsal`,
    text: `Our next rehearsal is ${when}. Bring a pencil.`,
  });
}
