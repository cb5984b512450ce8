'use strict';

const express = require('express');

const app = express();
app.use(express.json());
app.use('/deliveries', require('./routes/deliveries'));

app.use(function (err, req, res, next) {
    if (err.type === 'StripeCardError') {
        return res.status(402).json({ error: err.message });
    }
    console.error(err);
    res.status(err.status || 502).json({ error: 'We could not take that order.' });
});

app.listen(process.env.PORT || 3000);
