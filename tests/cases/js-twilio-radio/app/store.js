const fs = require('fs');
const path = require('path');

const file = path.join(__dirname, 'messages.json');
const messages = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : [];
const flush = () => fs.writeFileSync(file, JSON.stringify(messages));

module.exports = {
  all: () => messages,
  add(message) {
    if (messages.some((m) => m.sid === message.sid)) return false;
    messages.push({ ...message, readOnAir: false });
    flush();
    return true;
  },
  markRead(sid) {
    const message = messages.find((m) => m.sid === sid);
    if (message) {
      message.readOnAir = true;
      flush();
    }
    return message;
  },
};
