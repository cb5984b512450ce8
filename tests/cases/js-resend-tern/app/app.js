const app = require('express')();

app.get('/', (req, res) => res.send('Marsh Lane Allotments'));
app.use('/resend-events', require('./routes/feedback'));
app.use('/committee', require('./routes/committee'));

app.listen(process.env.PORT || 3000);
