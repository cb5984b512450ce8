import { Paddle } from '@paddle/paddle-node-sdk';
import express from 'express';

const paddle = new Paddle(process.env.PADDLE_API_KEY);
const app = express();

app.get('/export.csv', async (req, res) => {
  if (req.get('authorization') !== `Bearer ${process.env.ADMIN_TOKEN}`) return res.sendStatus(401);
  const lines = ['id,total'];
  for (const sale of await paddle.transactions.list({ status: ['completed'] }).next()) {
    lines.push(`${sale.id},${sale.details.totals.total}`);
  }
  res.type('csv').send(lines.join('\n'));
});

app.listen(process.env.PORT);
