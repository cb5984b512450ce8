const client = require('twilio')(process.env.TWILIO_ACCOUNT_SID, process.env.TWILIO_AUTH_TOKEN)

exports.text = async (to, body) => {
  try {
    await client.messages.create({ to, from: process.env.TWILIO_FROM, body })
  } catch (err) {
    console.log('sms skipped', err.code);
  }
}
