"""Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument."""

import json
import sys

from models import Comment, Photo
from sqlalchemy import create_engine
from sqlalchemy.orm import Session

with Session(create_engine("postgresql+psycopg://")) as session, session.begin():
    if len(sys.argv) > 1:
        session.delete(session.get(Comment, int(sys.argv[1])))
    else:
        photo: Photo = Photo(caption="harbour", comments=[Comment() for _ in range(200)])
        session.add(photo)
        session.flush()
        print(json.dumps({"id": photo.id, "comments": [{"id": comment.id} for comment in photo.comments]}))
