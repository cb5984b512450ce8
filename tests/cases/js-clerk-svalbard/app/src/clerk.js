import { createClerkClient } from '@clerk/backend'

export const secretKey = process.env.CLERK_SECRET_KEY
export const webOrigin = process.env.WEB_ORIGIN ?? 'http://localhost:5173'

if (!secretKey) throw new Error('CLERK_SECRET_KEY is not set')

export const clerk = createClerkClient({
  secretKey,
  publishableKey: process.env.CLERK_PUBLISHABLE_KEY,
})
