'use strict';

const crypto = require('crypto');
const router = require('express').Router();
const payments = require('../services/payments');
const round = require('../services/round');

const PENCE_PER_BAG = new Map([['oak', 12500], ['ash', 11500], ['larch', 8500]]);

router.post('/', async function (req, res) {
    const { email, address, wood = 'oak', bags = 1, paymentMethod } = req.body || {};
    if (!email || !address || !paymentMethod) {
        return res.status(400).json({ error: 'email, address and paymentMethod are required' });
    }
    if (!PENCE_PER_BAG.has(wood) || !Number.isInteger(bags) || bags < 1 || bags > 6) {
        return res.status(400).json({ error: 'order 1 to 6 bags of oak, ash or larch' });
    }

    const delivery = { id: crypto.randomUUID(), email, address, wood, bags, pence: PENCE_PER_BAG.get(wood) * bags };
    const intent = await payments.charge(delivery, paymentMethod);
    if (intent.status !== 'succeeded') {
        return res.status(402).json({ error: 'The payment did not go through.' });
    }

    round.book({ ...delivery, payment: intent.id });
    res.status(201).json(delivery);
});

router.get('/', function (req, res) {
    const wood = req.query.wood;
    res.json(round.all().filter((delivery) => !wood || delivery.wood === wood));
});

module.exports = router;
