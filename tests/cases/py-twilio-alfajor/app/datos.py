import os
import sqlite3
from contextlib import closing

RUTA = os.getenv("BASE_DE_DATOS", "pedidos.db")


def consultar(sql, *valores):
    with closing(sqlite3.connect(RUTA)) as con, con:
        con.row_factory = sqlite3.Row
        return [dict(fila) for fila in con.execute(sql, valores)]


consultar("""CREATE TABLE IF NOT EXISTS pedidos (
    id INTEGER PRIMARY KEY, codigo TEXT UNIQUE, nombre TEXT, telefono TEXT, producto TEXT,
    docenas INTEGER, total INTEGER, estado TEXT DEFAULT 'por_confirmar', estado_sms TEXT, respuesta_sid TEXT)""")
