create table supporters (email text primary key, badge boolean not null default false);
