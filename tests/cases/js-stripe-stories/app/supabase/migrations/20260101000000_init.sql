create table public.profiles (id uuid primary key references auth.users on delete cascade, credits int not null default 3);
create table public.purchases (id uuid primary key default gen_random_uuid(), user_id uuid not null, session_id text, status text default 'pending');
alter table public.profiles enable row level security;
create function public.new_user() returns trigger language plpgsql security definer as $$
begin insert into public.profiles (id) values (new.id); return new; end $$;
create trigger on_new_user after insert on auth.users for each row execute function public.new_user();
create function public.add_credits(who uuid, amount int) returns void language sql as $$
update public.profiles set credits = credits + amount where id = who $$;
