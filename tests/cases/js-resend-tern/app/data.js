var fs = require('fs');
var where = process.env.PLOTS_JSON || 'plots.json';

var data = { holders: [] };
if (fs.existsSync(where)) data = JSON.parse(fs.readFileSync(where, 'utf8'));

exports.data = data;
exports.keep = function () {
  fs.writeFileSync(where, JSON.stringify(data, null, 2));
};
exports.holder = function (email) {
  return data.holders.find((h) => h.email === String(email).toLowerCase());
};
