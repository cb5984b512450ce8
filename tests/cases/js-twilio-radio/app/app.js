require('dotenv').config();
const express = require('express');
const store = require('./store');

const app = express();
app.set('trust proxy', 1);

app.use('/sms', require('./routes/sms'));

app.get('/studio/messages', (req, res) => res.json(store.all()));

app.post('/studio/messages/:sid/read', (req, res) => {
  const message = store.markRead(req.params.sid);
  if (!message) return res.status(404).json({ error: 'Not found' });
  res.json(message);
});

const port = process.env.PORT || 3000;
app.listen(port, () => console.log(`On air at http://localhost:${port}`));
