const fs = require('fs');
const crypto = require('crypto');

const FILE = process.env.DATA_FILE || 'knitchart.json';

function read() {
  return fs.existsSync(FILE) ? JSON.parse(fs.readFileSync(FILE, 'utf8')) : { users: [] };
}

function write(data) {
  fs.writeFileSync(FILE, JSON.stringify(data, null, 2));
}

exports.find = (test) => read().users.find(test);

exports.create = (email) => {
  const data = read();
  const user = {
    id: crypto.randomUUID(),
    token: crypto.randomBytes(20).toString('hex'),
    email,
    customerId: null,
    proUntil: 0,
    charts: [],
  };
  data.users.push(user);
  write(data);
  return user;
};

exports.update = (id, changes) => {
  const data = read();
  const user = Object.assign(data.users.find((u) => u.id === id), changes);
  write(data);
  return user;
};
