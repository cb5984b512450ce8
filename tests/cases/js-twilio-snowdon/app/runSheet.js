const twilio = require('twilio');
const config = require('./config');

const client = twilio(config.twilio.accountSid, config.twilio.authToken);

function describeStop(stop, index) {
  const boxes = stop.boxes === 1 ? '1 box' : `${stop.boxes} boxes`;
  const note = stop.note ? ` (${stop.note})` : '';
  return `${index + 1}. ${stop.customer}, ${stop.address} - ${boxes}${note}`;
}

function compose(round) {
  const heading = `Hi ${round.driver}, your round for ${round.date}:`;
  return [heading, ...round.stops.map(describeStop)].join('\n');
}

async function text(round, body) {
  const message = await client.messages.create({
    from: config.twilio.from,
    to: round.phone,
    body,
    statusCallback: `${config.publicUrl}/twilio/status`,
  });
  round.texts.push({ sid: message.sid, status: message.status });
}

// Drivers have no data signal in the valleys, so the text has to carry every stop.
async function sendRunSheet(round) {
  await text(round, compose(round));
}

module.exports = { sendRunSheet };
