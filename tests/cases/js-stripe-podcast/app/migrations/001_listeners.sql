create table listeners (
  id serial primary key,
  email text unique not null,
  tier text not null default 'free'
);
