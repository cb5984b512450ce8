from peewee import CharField, Model, SqliteDatabase

db = SqliteDatabase("crm.db")


class Lead(Model):
    company = CharField()
    email = CharField()
    intro_email_id = CharField(index=True)
    stage = CharField(default="contacted")

    class Meta:
        database = db


db.create_tables([Lead])
