"""Prints a new photo with its comments as JSON, or deletes the comment whose ID is the argument."""

import os
import sys

import django
from django.test import Client


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
    django.setup()
    from photos.models import Comment, Photo

    if len(sys.argv) > 1:
        Client().delete(f"/comments/{sys.argv[1]}/")
        return
    photo = Photo.objects.create(caption="harbour")
    Comment.objects.bulk_create(Comment(photo=photo) for _ in range(200))
    print(Client().get(f"/photos/{photo.id}/").content.decode())


if __name__ == "__main__":
    main()
