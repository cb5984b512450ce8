const parties = [];

exports.all = () => parties;
exports.add = (party) => {
  parties.push({ id: parties.length + 1, status: 'waiting', ...party });
  return parties.at(-1);
};
exports.byPhone = (phone) => parties.findLast((p) => p.phone === phone && ['waiting', 'coming'].includes(p.status));
exports.optedOut = new Set();
