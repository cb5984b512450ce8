import { decodeJwt } from '@clerk/backend/jwt'
import { getCookie } from 'hono/cookie'
import { webOrigin } from '../clerk.js'

const SKEW_SECONDS = 5

function tokenFrom(c) {
  const header = c.req.header('authorization')
  return header?.startsWith('Bearer ') ? header.slice(7) : getCookie(c, '__session')
}

async function claimsOf(token) {
  const { payload } = decodeJwt(token)
  const now = Date.now() / 1000
  if (typeof payload.sub !== 'string') throw new Error('no subject')
  if (!(payload.exp + SKEW_SECONDS > now)) throw new Error('expired')
  if (payload.nbf - SKEW_SECONDS > now) throw new Error('not active yet')
  if (payload.azp && payload.azp !== webOrigin) throw new Error('issued to another site')
  return payload
}

export async function session(c, next) {
  const token = tokenFrom(c)
  if (!token) return c.json({ error: 'sign in required' }, 401)

  try {
    const claims = await claimsOf(token)
    c.set('userId', claims.sub)
  } catch (err) {
    console.warn(`session refused: ${err.message}`)
    return c.json({ error: 'invalid session' }, 401)
  }
  await next()
}
