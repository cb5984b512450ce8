import { randomBytes } from 'node:crypto'
import { Paddle } from '@paddle/paddle-node-sdk'
import { JSONFileSyncPreset } from 'lowdb/node'

export const paddle = new Paddle(process.env.PADDLE_API_KEY, { environment: process.env.PADDLE_ENVIRONMENT || 'sandbox' })
const db = JSONFileSyncPreset('serials.json', { serials: [] })

export const serialsFor = (email) => db.data.serials.filter((s) => s.email === email)

export async function issueSerial(txn) {
  const email = txn.customData?.email
  if (!email) return
  if (db.data.serials.some((s) => s.order === txn.id)) return

  // The plugin's about box shows who it is registered to
  const customer = await paddle.customers.get(txn.customerId)

  db.data.serials.push({
    order: txn.id,
    email,
    registeredTo: customer.name ?? customer.email,
    serial: randomBytes(10).toString('hex').toUpperCase(),
  })
  db.write()
}
