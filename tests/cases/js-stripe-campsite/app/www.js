const express = require('express')
const session = require('express-session')
const bcrypt = require('bcryptjs')
const db = require('./database')
const stays = require('./stays')

const app = express()
app.post('/stripe-hook', express.raw({ type: 'application/json' }), stays.webhook)
app.use(express.json(), express.urlencoded({ extended: false }))
app.use(session({ secret: process.env.SESSION_SECRET, resave: false, saveUninitialized: false }))

app.post('/account/new', (req, res) => {
  const { email, password } = req.body || {}
  if (!email || !password) return res.status(400).json({ error: 'email and password are required' })
  const row = db.prepare('INSERT OR IGNORE INTO campers (email, password) VALUES (?, ?)').run(email, bcrypt.hashSync(password, 10))
  if (!row.changes) return res.status(409).json({ error: 'That email is taken' })
  req.session.camperId = row.lastInsertRowid
  res.status(201).json({ email })
})

app.post('/account/sign-in', (req, res) => {
  const { email = '', password = '' } = req.body || {}
  const camper = db.prepare('SELECT * FROM campers WHERE email = ?').get(email)
  if (!camper || !bcrypt.compareSync(password, camper.password)) return res.status(401).json({ error: 'Wrong details' })
  req.session.camperId = camper.id
  res.json({ email })
})

app.use('/stays', stays.router)
app.listen(process.env.PORT || 3000)
