# Run it with: python manage.py shell <insert.py
from photos.models import Photo, Tag

photos = [Photo.objects.create(caption="one")]
photos += Photo.objects.bulk_create(Photo(caption=f"many {n}") for n in range(300))
tags = [Tag.objects.create(name="one")]
tags += Tag.objects.bulk_create(Tag(name=f"many {n}") for n in range(300))

for photo in photos:
    print(photo.id, photo.caption, sep="|")
for tag in tags:
    print(tag.id, tag.name, sep="|")
