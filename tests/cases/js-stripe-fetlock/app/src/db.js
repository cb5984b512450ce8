import Database from "better-sqlite3";

const db = new Database(process.env.DB ?? "fetlock.db");
db.exec(`
  create table if not exists owners (id integer primary key, name text, email text, customer text, card text);
  create table if not exists visits (
    id integer primary key, ref text unique, owner_id integer references owners, horse text, job text,
    pence integer, paid integer default 0, payment text, day text default (date('now'))
  );
`);

export const one = (sql, ...args) => db.prepare(sql).get(...args);
export const many = (sql, ...args) => db.prepare(sql).all(...args);
export const run = (sql, ...args) => db.prepare(sql).run(...args);
