from sqlalchemy import create_engine
from sqlalchemy.orm import Session

from models import Base, Photo, Tag


def main() -> None:
    engine = create_engine("postgresql+psycopg2://")  # Reads PGHOST, PGDATABASE and the like.
    Base.metadata.create_all(engine)
    with Session(engine) as session, session.begin():
        photos, tags = [], []
        for words in (["one"], [f"many {n}" for n in range(300)]):
            photos += [Photo(caption=word) for word in words]
            tags += [Tag(name=word) for word in words]
            session.add_all(photos + tags)
            session.flush()
        for photo in photos:
            print(photo.id, photo.caption, sep="|")
        for tag in tags:
            print(tag.id, tag.name, sep="|")


if __name__ == "__main__":
    main()
