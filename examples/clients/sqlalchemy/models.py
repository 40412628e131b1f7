from sqlalchemy import BigInteger, Column, ForeignKey, Text, text
from sqlalchemy.orm import Mapped, declarative_base, relationship

Base = declarative_base()


class Photo(Base):
    __tablename__ = "photo"

    id: Mapped[int] = Column(BigInteger, primary_key=True, server_default=text("snowflake_next_as('js53'::text)"))
    caption: Mapped[str] = Column(Text, nullable=False)
    comments: Mapped[list["Comment"]] = relationship("Comment")


class Comment(Base):
    __tablename__ = "comment"

    id: Mapped[int] = Column(BigInteger, primary_key=True, server_default=text("snowflake_next_as('js53'::text)"))
    photo_id: Mapped[int] = Column(BigInteger, ForeignKey("photo.id"), nullable=False)


class Tag(Base):
    __tablename__ = "tag"

    id: Mapped[int] = Column(BigInteger, primary_key=True, server_default=text("snowflake_next_as('js53'::text)"))
    name: Mapped[str] = Column(Text, nullable=False)
