const accounts = require('./accounts');

exports.signUp = async (req, res) => {
  res.status(201).json(await accounts.open(req.body));
};
