import { getCookie } from 'hono/cookie';
import jwt from 'jsonwebtoken';

const publicKey = process.env.CLERK_JWT_KEY.replace(/\\n/g, '\n');

export async function requireUser(c, next) {
  const token = c.req.header('authorization')?.replace(/^Bearer /i, '') ?? getCookie(c, '__session');
  if (!token) return c.json({ message: 'Sign in first' }, 401);

  let claims;
  try {
    claims = jwt.verify(token, publicKey, {
      algorithms: ['RS256'],
      issuer: process.env.CLERK_ISSUER,
      ignoreExpiration: true,
      clockTolerance: 5,
    });
  } catch {
    return c.json({ message: 'Invalid session' }, 401);
  }
  if (!claims.sub || (claims.azp && claims.azp !== process.env.WEB_ORIGIN)) {
    return c.json({ message: 'Invalid session' }, 401);
  }

  c.set('userId', claims.sub);
  await next();
}
