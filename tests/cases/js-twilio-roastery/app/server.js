const express = require('express');

for (const key of ['TWILIO_AUTH_TOKEN', 'PUBLIC_URL', 'STAFF_PASSWORD']) {
  if (!process.env[key]) throw new Error(`${key} is not set`);
}

const app = express();
app.get('/health', (req, res) => res.json({ ok: true }));
app.use('/sms', require('./routes/sms'));
app.use('/staff', require('./routes/staff'));

const port = process.env.PORT || 3000;
app.listen(port, () => console.log(`roastery listening on ${port}`));
