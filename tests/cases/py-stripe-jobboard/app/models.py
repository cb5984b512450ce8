from uuid import uuid4

from sqlmodel import Field, SQLModel, create_engine


class JobIn(SQLModel):
    title: str
    company: str
    email: str


class Job(JobIn, table=True):
    id: str = Field(default_factory=lambda: uuid4().hex, primary_key=True)
    checkout_id: str = ""
    live: bool = False


engine = create_engine("sqlite:///jobs.db")
SQLModel.metadata.create_all(engine)
