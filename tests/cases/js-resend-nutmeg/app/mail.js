import { Resend } from 'resend';

const resend = new Resend(process.env.RESEND_API_KEY);
const FROM = process.env.MAIL_FROM ?? 'Toolshed <hello@toolshed.example>';

async function send(to, subject, text) {
  return resend.emails.send({ from: FROM, to, subject, text });
}

export function sendCode(to, code) {
  return send(to, 'Your Toolshed sign-in code', `Your code is ${code}. It works for ten minutes.`);
}
