from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException
from pydantic import BaseModel

from .deps import connect, get_db, get_user_id


@asynccontextmanager
async def lifespan(_: FastAPI):
    with connect() as db:
        db.execute(
            "CREATE TABLE IF NOT EXISTS habits "
            "(id serial PRIMARY KEY, user_id text, label text, checkins int DEFAULT 0)"
        )
    yield


app = FastAPI(title="Streaks API", lifespan=lifespan)


class NewHabit(BaseModel):
    label: str


@app.get("/habits")
def list_habits(user_id: Annotated[Any, Depends(get_user_id)], db: Annotated[Any, Depends(get_db)]):
    return db.execute("SELECT id, label, checkins FROM habits WHERE user_id = %s ORDER BY id", [user_id]).fetchall()


@app.post("/habits", status_code=201)
def add_habit(habit: NewHabit, user_id: Annotated[Any, Depends(get_user_id)], db: Annotated[Any, Depends(get_db)]):
    return db.execute(
        "INSERT INTO habits (user_id, label) VALUES (%s, %s) RETURNING id, label", [user_id, habit.label]
    ).fetchone()


@app.post("/habits/{habit_id}/checkin")
def check_in(habit_id: int, user_id: Annotated[Any, Depends(get_user_id)], db: Annotated[Any, Depends(get_db)]):
    row = db.execute(
        "UPDATE habits SET checkins = checkins + 1 WHERE id = %s AND user_id = %s RETURNING checkins",
        [habit_id, user_id],
    ).fetchone()
    if row is None:
        raise HTTPException(404, "Habit not found")
    return row
