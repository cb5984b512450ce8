import express from 'express';
import bouquets from './routes/bouquets.js';
import payments from './routes/payments.js';

const app = express();

app.use(express.json());
app.use('/api/bouquets', bouquets);
app.use('/api/payments', payments);

app.listen(process.env.PORT || 4242, () => console.log('Petal Post is running'));
