import fs from 'node:fs'

const file = process.env.ORDERS_FILE || 'orders.json'
export let orders = {}
try {
  orders = JSON.parse(fs.readFileSync(file, 'utf8'))
} catch (e) {
  if (e.code !== 'ENOENT') throw e
}
export const persist = () => fs.writeFileSync(file, JSON.stringify(orders, null, 2))
