import { Hono } from 'hono'
import { HTTPException } from 'hono/http-exception'
import { db } from '../db.js'

export const trips = new Hono()

const text = (value) => (typeof value === 'string' && value.trim() ? value.trim() : null)

async function bodyOf(c) {
  const body = await c.req.json().catch(() => null)
  if (!body || typeof body !== 'object') throw new HTTPException(400, { message: 'expected a JSON object' })
  return body
}

function ownTrip(c) {
  const trip = db
    .prepare('select id, title, region from trips where id = ? and owner = ?')
    .get(c.req.param('id'), c.get('userId'))
  if (!trip) throw new HTTPException(404, { message: 'no such trip' })
  return trip
}

trips.get('/', (c) => {
  const rows = db.prepare('select id, title, region from trips where owner = ? order by id desc').all(c.get('userId'))
  return c.json({ trips: rows })
})

trips.post('/', async (c) => {
  const body = await bodyOf(c)
  if (!text(body.title)) throw new HTTPException(400, { message: 'title is required' })
  const trip = db
    .prepare('insert into trips (owner, title, region) values (?, ?, ?) returning id, title, region')
    .get(c.get('userId'), text(body.title), text(body.region))
  return c.json(trip, 201)
})

trips.get('/:id', (c) => {
  const trip = ownTrip(c)
  const sightings = db.prepare('select id, species, count, note from sightings where trip_id = ? order by id').all(trip.id)
  return c.json({ ...trip, sightings })
})

trips.post('/:id/sightings', async (c) => {
  const trip = ownTrip(c)
  const { species, count = 1, note } = await bodyOf(c)
  if (!text(species) || !Number.isInteger(count) || count < 1) {
    throw new HTTPException(400, { message: 'species and a positive count are required' })
  }
  const sighting = db
    .prepare('insert into sightings (trip_id, species, count, note) values (?, ?, ?, ?) returning id, species, count, note')
    .get(trip.id, text(species), count, text(note))
  return c.json(sighting, 201)
})

trips.delete('/:id', (c) => {
  db.prepare('delete from trips where id = ?').run(ownTrip(c).id)
  return c.body(null, 204)
})
