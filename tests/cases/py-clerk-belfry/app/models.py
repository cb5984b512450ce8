from flask_sqlalchemy import SQLAlchemy

db = SQLAlchemy()


class Ringer(db.Model):
    """One Clerk membership. A tower is a Clerk organization and its admins are the captains."""

    id = db.Column(db.String, primary_key=True)
    tower = db.Column(db.String, nullable=False)
    user = db.Column(db.String, nullable=False)
    role = db.Column(db.String, nullable=False)
    gone = db.Column(db.Boolean, nullable=False, default=False)
    changed = db.Column(db.BigInteger, nullable=False)


class Peal(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    tower = db.Column(db.String, nullable=False)
    method = db.Column(db.String, nullable=False)
