const db = require('knex')({
  client: 'better-sqlite3',
  connection: { filename: process.env.DB_FILENAME || 'workshop.db' },
  useNullAsDefault: true,
})

async function setup() {
  if (await db.schema.hasTable('jobs')) return
  await db.schema.createTable('jobs', (t) => {
    t.increments('id')
    t.string('tag')
    t.string('customer')
    t.string('phone')
    t.string('bike')
    t.integer('quote')
    t.integer('parts').defaultTo(0)
    t.integer('notified').defaultTo(0)
    t.integer('reminders').defaultTo(0)
  })
  await db.schema.createTable('history', (t) => {
    t.increments('id')
    t.integer('job_id')
    t.string('line')
    t.timestamp('at').defaultTo(db.fn.now())
  })
}

module.exports = { db, setup }
