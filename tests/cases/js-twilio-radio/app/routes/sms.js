const express = require('express');
const twilio = require('twilio');
const store = require('../store');

const router = express.Router();
router.use(express.urlencoded({ extended: false }));

router.use((req, res, next) => {
  const url = `${req.protocol}://${req.get('host')}${req.url}`;
  const signature = req.get('X-Twilio-Signature') || '';
  if (!twilio.validateRequest(process.env.TWILIO_AUTH_TOKEN, signature, url, req.body)) {
    return res.status(403).send('Invalid Twilio signature');
  }
  next();
});

router.post('/incoming', (req, res) => {
  const twiml = new twilio.twiml.MessagingResponse();
  if (store.add({ sid: req.body.MessageSid, listener: req.body.From, text: req.body.Body })) {
    twiml.message('Thanks for texting Harbour FM!');
  }
  res.type('text/xml').send(twiml.toString());
});

module.exports = router;
