'use strict';

const fs = require('fs');

const FILE = process.env.ROUND_FILE || 'round.json';

exports.all = function () {
    return fs.existsSync(FILE) ? JSON.parse(fs.readFileSync(FILE, 'utf8')) : [];
};

exports.book = function (delivery) {
    fs.writeFileSync(FILE, JSON.stringify(exports.all().concat(delivery), null, 4));
};
