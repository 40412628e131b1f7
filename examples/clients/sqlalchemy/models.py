from sqlalchemy import BigInteger, Column, Text, text
from sqlalchemy.orm import Mapped, declarative_base

Base = declarative_base()


class Photo(Base):
    __tablename__ = "photo"

    id: Mapped[int] = Column(BigInteger, primary_key=True, server_default=text("snowflake_next()"))
    caption: Mapped[str] = Column(Text, nullable=False)


class Tag(Base):
    __tablename__ = "tag"

    id: Mapped[int] = Column(BigInteger, primary_key=True, server_default=text("snowflake_next_as('js53'::text)"))
    name: Mapped[str] = Column(Text, nullable=False)
