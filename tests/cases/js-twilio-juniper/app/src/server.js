import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { csrf } from 'hono/csrf'
import { secureHeaders } from 'hono/secure-headers'
import { admin } from './admin.js'
import { pantries } from './data.js'
import { sms } from './sms.js'

const app = new Hono()

app.use(secureHeaders())
app.use(csrf({ origin: process.env.PUBLIC_URL }))

app.get('/', (c) => c.text(`Text your ZIP to ${process.env.TWILIO_NUMBER} to find a food pantry.`))
app.get('/pantries', (c) => c.json(pantries))
app.route('/sms', sms)
app.route('/admin', admin)

serve({ fetch: app.fetch, port: Number(process.env.PORT || 3000) })
