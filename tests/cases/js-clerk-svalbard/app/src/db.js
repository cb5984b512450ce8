import Database from 'better-sqlite3'

export const db = new Database(process.env.DB_FILE ?? 'fieldbook.db')
db.pragma('journal_mode = WAL')
db.pragma('foreign_keys = ON')

db.exec(`
  create table if not exists trips (
    id integer primary key,
    owner text not null,
    title text not null,
    region text
  );
  create table if not exists sightings (
    id integer primary key,
    trip_id integer not null references trips (id) on delete cascade,
    species text not null,
    count integer not null,
    note text
  );
`)
