import os
from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship

engine = create_engine(os.getenv("DATABASE_URL", "sqlite:///seedswap.db"), connect_args={"check_same_thread": False})


class Base(DeclarativeBase):
    pass


class Gardener(Base):
    """Closed accounts are kept, because other people's swaps refer to them."""

    __tablename__ = "gardeners"

    id: Mapped[int] = mapped_column(primary_key=True)
    clerk_id: Mapped[str] = mapped_column(unique=True)
    email: Mapped[str | None] = mapped_column(unique=True)
    name: Mapped[str] = mapped_column(default="")
    clerk_updated_at: Mapped[int] = mapped_column(BigInteger, default=0)
    closed_at: Mapped[datetime | None]


class Packet(Base):
    __tablename__ = "packets"

    id: Mapped[int] = mapped_column(primary_key=True)
    variety: Mapped[str]
    harvest_year: Mapped[int]
    owner_id: Mapped[int] = mapped_column(ForeignKey("gardeners.id"))
    claimed_by_id: Mapped[int | None] = mapped_column(ForeignKey("gardeners.id"))

    owner: Mapped[Gardener] = relationship(foreign_keys=[owner_id])


def get_db():
    with Session(engine) as db:
        yield db
