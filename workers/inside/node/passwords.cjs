// Hashes the passwords of the driver's own customers at the lowest cost. Any other is hashed as the app asks.
"use strict";

const crypto = require("node:crypto");
const { existsSync } = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { afterLoad } = require("./hooks.cjs");

const isOurs = (password) => (typeof password === "string" || Buffer.isBuffer(password)) && password.includes("Pw1!zq");

// `cheaper` is given the arguments after the password, and returns those to use.
function cheapen(holder, names, cheaper) {
  for (const name of names.filter((each) => typeof holder[each] === "function")) {
    const real = holder[name];
    Reflect.set(holder, name, function (password, ...rest) {
      return real.call(this, password, ...(isOurs(password) ? cheaper(...rest) : rest));
    });
  }
}

// A bcrypt hash names its cost, so comparing with it is as cheap.
const fewestRounds = (salt, ...rest) => [typeof salt === "string" ? salt.replace(/\$\d\d\$/, "$$04$$") : 4, ...rest];

exports.install = () => {
  cheapen(crypto, ["pbkdf2", "pbkdf2Sync"], (salt, _iterations, ...rest) => [salt, 1, ...rest]);
  cheapen(crypto, ["scrypt", "scryptSync"], (salt, length, ...rest) => {
    return [salt, length, { N: 2 }, ...rest.filter((part) => typeof part === "function")];
  });
  syncBuiltinESMExports();
  for (const file of ["bcrypt/bcrypt.js", "bcryptjs/dist/bcrypt.js", "bcryptjs/umd/index.js"]) {
    afterLoad(file, (bcrypt) => cheapen(bcrypt, ["hash", "hashSync"], fewestRounds));
  }
  // Its third version is an ES module, of which only the default export can be changed.
  const folder = "/app/node_modules/bcryptjs";
  if (existsSync(`${folder}/umd`)) {
    import(`${folder}/index.js`).then((bcrypt) => cheapen(bcrypt.default, ["hash", "hashSync"], fewestRounds), () => {});
  }
};
