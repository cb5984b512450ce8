const express = require('express');
const controller = require('./controller');

const app = express();
app.use(express.json());
app.post('/api/accounts', controller.signUp);
app.listen(process.env.PORT);
