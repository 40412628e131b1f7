from sqlalchemy import BigInteger, Column, Text, cast, create_engine, func, select
from sqlalchemy.orm import Mapped, Session, declarative_base

Base = declarative_base()


class Photo(Base):
    __tablename__ = "photo"

    id: Mapped[int] = Column(BigInteger, primary_key=True, server_default=func.snowflake_next())
    caption: Mapped[str] = Column(Text, nullable=False)


def main() -> None:
    engine = create_engine("postgresql+psycopg2://")  # Reads PGHOST, PGDATABASE and the like.
    Base.metadata.create_all(engine)
    with Session(engine) as session, session.begin():
        photos = [Photo(caption="sunrise"), Photo(caption="noon")]
        session.add_all(photos)
        session.flush()  # INSERT ... RETURNING photo.id
        for photo in photos:
            shard = session.scalar(select(func.shard_id_of(cast(photo.id, BigInteger))))
            print(photo.id, shard, photo.caption, sep="|")


if __name__ == "__main__":
    main()
