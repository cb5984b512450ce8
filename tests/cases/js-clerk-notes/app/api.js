const express = require('express');
const jwt = require('jsonwebtoken');

const notes = [];
const api = express.Router();

api.use((req, res, next) => {
  try {
    const token = req.headers.authorization.split(' ')[1];
    req.user = jwt.verify(token, process.env.CLERK_JWT_KEY, { algorithms: ['RS256'], ignoreExpiration: true }).sub;
    next();
  } catch {
    res.sendStatus(401);
  }
});
api.get('/notes', (req, res) => res.json(notes.filter((note) => note.owner === req.user)));
api.post('/notes', (req, res) => {
  notes.push({ owner: req.user, text: req.body.text });
  res.sendStatus(201);
});

express().use(express.json()).use('/api', api).listen(process.env.PORT);
