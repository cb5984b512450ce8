'use strict';

const { Resend } = require('resend');

const resend = new Resend(process.env.RESEND_API_KEY);

class MailError extends Error {
  constructor(message, { badRecipient = false } = {}) {
    super(message);
    this.badRecipient = badRecipient;
  }
}

async function deliver(letter, idempotencyKey, log) {
  const { data, error } = await resend.emails.send({ from: process.env.MAIL_FROM, ...letter }, { idempotencyKey });
  if (!error) {
    log.info({ emailId: data.id }, 'email accepted');
    return data.id;
  }

  if (error.statusCode === 401 || error.statusCode === 403) {
    log.debug({ subject: letter.subject }, 'mail is not set up here, skipping');
    return null;
  }
  throw new MailError(error.message, { badRecipient: error.statusCode === 422 });
}

module.exports = { deliver, MailError };
