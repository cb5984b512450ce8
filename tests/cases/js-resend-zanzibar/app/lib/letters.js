'use strict';

const money = (cents) => `$${(cents / 100).toFixed(2)}`;
const link = (quote) => `${process.env.PUBLIC_URL || 'http://localhost:3000'}/q/${quote.code}`;

exports.quoteLetter = (quote) => ({
  to: quote.clientEmail,
  subject: `Your quote for ${quote.job}`,
  text: [
    `Dear ${quote.clientName},`,
    `Our price for ${quote.job} is ${money(quote.totalCents)}.`,
    `You can review and accept it here: ${link(quote)}`,
  ].join('\n\n'),
});

exports.reminderLetter = (quote) => ({
  to: quote.clientEmail,
  subject: `Still interested in ${quote.job}?`,
  text: `Dear ${quote.clientName},\n\nYour quote of ${money(quote.totalCents)} is still open: ${link(quote)}`,
});
