'use strict';

const { setTimeout: sleep } = require('node:timers/promises');
const { Resend } = require('resend');
const db = require('./db');

const resend = new Resend(process.env.RESEND_API_KEY);
const PUBLIC_URL = process.env.PUBLIC_URL || 'http://localhost:3000';
const BATCH_SIZE = 100;

const record = db.prepare('INSERT OR REPLACE INTO delivery VALUES (?, ?, ?, ?, ?)');
const markSent = (bulletin, member, emailId) => record.run(bulletin.id, member.id, 'sent', emailId, null);
const markFailed = (bulletin, member, reason) => record.run(bulletin.id, member.id, 'failed', null, reason);

function compose(bulletin, member) {
  const link = `${PUBLIC_URL}/unsubscribe/${member.token}`;
  return {
    from: process.env.MAIL_FROM,
    to: [member.email],
    subject: bulletin.subject,
    text: `Hello ${member.name},\n\n${bulletin.text}\n\nNo more bulletins: ${link}\n`,
    headers: { 'List-Unsubscribe': `<${link}>`, 'List-Unsubscribe-Post': 'List-Unsubscribe=One-Click' },
  };
}

function stillToReach(bulletin) {
  return db
    .prepare(
      `SELECT * FROM member
       WHERE state = 'subscribed'
         AND id NOT IN (SELECT member_id FROM delivery WHERE bulletin_id = ? AND status != 'failed')
       ORDER BY id`
    )
    .all(bulletin.id);
}

async function sendBatch(bulletin, members) {
  const emails = members.map((member) => compose(bulletin, member));
  const { data, error } = await resend.batch.send(emails);
  if (error) {
    for (const member of members) markFailed(bulletin, member, error.message);
    return;
  }
  members.forEach((member, i) => markSent(bulletin, member, data.data[i].id));
}

async function sendBulletin(bulletin) {
  const members = stillToReach(bulletin);
  for (let start = 0; start < members.length; start += BATCH_SIZE) {
    if (start > 0) await sleep(600);
    await sendBatch(bulletin, members.slice(start, start + BATCH_SIZE));
  }
}

module.exports = { resend, sendBulletin };
