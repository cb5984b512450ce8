const express = require('express');

const app = express();
app.set('trust proxy', 1);
app.use('/waitlist', require('./routes/waitlist'));
app.use('/twilio', require('./routes/sms'));
app.listen(process.env.PORT || 3000, () => console.log('table-queue is up'));
