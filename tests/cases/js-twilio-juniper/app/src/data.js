export const pantries = [
  { zip: '53204', name: 'Walker Square Pantry', address: '1020 S 9th St', hours: 'Tue & Fri 10-2' },
  { zip: '53204', name: 'Mitchell Street Table', address: '710 W Mitchell St', hours: 'Sat 9-12' },
  { zip: '53212', name: 'Riverbend Food Shelf', address: '920 E Clarke St', hours: 'Wed 3-6' },
]

// phone number -> zip it wants alerts for
export const followers = new Map()

// message sid -> { to, status }
export const deliveries = new Map()
