import uuid

from sqlalchemy import Column, String, create_engine
from sqlalchemy.orm import declarative_base, sessionmaker

engine = create_engine("sqlite:///./inkwell.db", connect_args={"check_same_thread": False, "timeout": 30})
SessionLocal = sessionmaker(bind=engine)
Base = declarative_base()


class Order(Base):
    __tablename__ = "orders"
    id = Column(String, primary_key=True, default=lambda: uuid.uuid4().hex)
    email = Column(String, nullable=False)
    book = Column(String, nullable=False)
    state = Column(String, default="pending")


class SeenEvent(Base):
    __tablename__ = "seen_events"
    id = Column(String, primary_key=True)
