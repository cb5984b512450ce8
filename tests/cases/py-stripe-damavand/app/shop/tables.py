import os
from uuid import uuid4

from sqlalchemy import ForeignKey, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship, sessionmaker

engine = create_engine(os.environ.get("DATABASE_URL", "sqlite:///shop.db"), connect_args={"check_same_thread": False})
SessionLocal = sessionmaker(engine, expire_on_commit=False)


class Base(DeclarativeBase):
    pass


class OrderLine(Base):
    __tablename__ = "order_lines"

    id: Mapped[int] = mapped_column(primary_key=True)
    order_id: Mapped[str] = mapped_column(ForeignKey("orders.id"))
    name: Mapped[str]
    unit_cents: Mapped[int]
    quantity: Mapped[int]


class Order(Base):
    __tablename__ = "orders"

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: uuid4().hex)
    email: Mapped[str]
    address: Mapped[str]
    delivery_cents: Mapped[int]
    gift_wrap_cents: Mapped[int]
    total_cents: Mapped[int]
    status: Mapped[str] = mapped_column(default="awaiting_payment")
    lines: Mapped[list[OrderLine]] = relationship(lazy="selectin")
