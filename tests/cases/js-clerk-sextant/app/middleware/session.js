const { decodeJwt } = require('@clerk/backend/jwt');

async function readClaims(token) {
  const claims = decodeJwt(token).payload;
  const now = Date.now() / 1000;
  if (!(claims.exp > now - 5) || claims.nbf > now + 5) throw new Error('outside its lifetime');
  if (claims.azp && claims.azp !== process.env.WEB_ORIGIN) throw new Error('other origin');
  if (!claims.sub) throw new Error('no subject');
  return claims;
}

// The SPA sends a header; the CSV link is a plain <a>, so that one only has the cookie.
module.exports = async function session(ctx, next) {
  const bearer = ctx.get('authorization').replace(/^Bearer /, '');
  const token = bearer || ctx.cookies.get('__session');
  if (!token) ctx.throw(401, 'Sign in');
  try {
    ctx.state.userId = (await readClaims(token)).sub;
  } catch (err) {
    ctx.throw(401, 'Session not valid');
  }
  await next();
};
