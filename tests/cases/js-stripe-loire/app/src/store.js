import fs from 'node:fs'

const file = process.env.STORE_FILE || 'club.json'

export const load = () =>
  fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : { permits: [], catches: [], nextNumber: 1001 }

export function update (fn) {
  const data = load()
  const result = fn(data)
  fs.writeFileSync(file + '.new', JSON.stringify(data, null, 2))
  fs.renameSync(file + '.new', file)
  return result
}
