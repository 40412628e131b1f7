"""Tests of the field and the serializer, which run as the example's app `photos`."""

from django.contrib.contenttypes.fields import GenericForeignKey
from django.contrib.contenttypes.models import ContentType
from django.db import models
from django.test import TestCase, override_settings
from django.test.utils import isolate_apps
from pg_idgen import prefixed_id
from pg_idgen._django_checks import check_project
from pg_idgen.django import SnowflakeField
from pg_idgen.rest_framework import ModelSerializer
from rest_framework import serializers

from .api import CommentSerializer
from .models import Comment, Photo


def serializer(model, fields, depth=0, **declared):
    meta = type("Meta", (), {"model": model, "fields": fields, "depth": depth})
    return type("Serializer", (ModelSerializer,), {"Meta": meta, **declared})


class Keys(TestCase):
    def setUp(self):
        self.photo = Photo.objects.create(caption="old")
        self.comment = Comment.objects.create(photo=self.photo)
        self.text = prefixed_id("photo", self.photo.id)

    def test_save_updates_through_a_new_object_and_copies_without_a_key(self):
        Photo(pk=self.photo.id, caption="new").save()
        self.assertEqual(Photo.objects.get().caption, "new")
        self.photo.pk = None
        self.photo.save()
        self.assertGreater(self.photo.pk, Photo.objects.get(caption="new").pk)
        Photo(caption="unsaved").full_clean()

    def test_a_query_takes_only_the_models_own_prefix(self):
        self.assertEqual(Photo.objects.get(pk=self.text), self.photo)
        self.assertEqual(Comment.objects.get(photo__in=[self.text]), self.comment)
        self.assertEqual(self.client.get(f"/photos/{self.text}/").json()["id"], self.text)
        self.assertEqual(self.client.get(f"/photos/{prefixed_id('tag', self.photo.id)}/").status_code, 404)

    def test_every_way_to_name_a_key_sends_text(self):
        own = str(self.comment.id)
        named = serializer(
            Comment,
            ["pk", "photo", "photo_id", "a", "b", "c"],
            a=serializers.IntegerField(source="photo.id"),
            b=serializers.PrimaryKeyRelatedField(source="photo", read_only=True),
            c=serializers.CharField(source="photo.caption"),
        )
        photos = dict.fromkeys(["photo", "photo_id", "a", "b"], self.text)
        self.assertEqual(named(self.comment).data, {"pk": own, "c": "old", **photos})
        self.assertEqual(serializer(Photo, ["comments"])(self.photo).data, {"comments": [own]})
        nested = serializer(Photo, ["comments"], depth=1)(self.photo).data["comments"][0]
        self.assertEqual(nested, {"id": own, "photo": self.text})

    def test_a_key_from_any_other_source_is_sent_as_digits(self):
        other = serializer(
            Comment,
            ["photo", "built"],
            photo=serializers.SlugRelatedField(slug_field="id", queryset=Photo.objects.all()),
            built=serializers.SerializerMethodField(),
            get_built=lambda _, comment: {"ids": [comment.id, 7]},
        )
        data = other(self.comment).data
        self.assertEqual(data, {"photo": str(self.photo.id), "built": {"ids": [str(self.comment.id), 7]}})
        self.assertTrue(other(data=data).is_valid())

    def test_a_reference_is_taken_as_text_and_never_as_a_number_that_may_be_rounded(self):
        self.assertTrue(CommentSerializer(data={"photo": self.text}).is_valid())
        for wrong in [self.photo.id, prefixed_id("tag", self.photo.id), prefixed_id("photo", 1), [], True]:
            self.assertFalse(CommentSerializer(data={"photo": wrong}).is_valid(), wrong)
        with_comments = serializer(Photo, ["comments"])
        self.assertTrue(with_comments(data={"comments": [str(self.comment.id)]}).is_valid())
        for wrong in [self.comment.id, float(self.comment.id), "9" * 30]:
            with self.assertRaisesRegex(serializers.ValidationError, "string of digits"):
                with_comments(data={"comments": [wrong]}).is_valid(raise_exception=True)

    @isolate_apps("photos")
    def test_keys_that_another_key_or_a_generic_reference_holds_are_text(self):
        class Picture(models.Model):
            id = SnowflakeField(primary_key=True, prefix="picture")

        class Portrait(Picture):
            kind = models.ForeignKey(ContentType, models.CASCADE, null=True)
            object_id = models.BigIntegerField()
            subject = GenericForeignKey("kind")

        data = serializer(Portrait, ["pk", "object_id"])(Portrait(pk=1, object_id=2**60 + 1)).data
        self.assertEqual(data, {"pk": "picture_00000000001", "object_id": str(2**60 + 1)})


class Checks(TestCase):
    def test_a_bad_number_is_found(self):
        for setting, expected in [
            ("5", set()),
            (None, set()),
            ({"default": 31}, set()),
            (32, {"pg_idgen.E003"}),
            *((bad, {"pg_idgen.E002"}) for bad in [-1, 8192, "five", True, {"other": 1}]),
        ]:
            with override_settings(IDGEN_SHARD=setting):
                self.assertEqual({found.id for found in check_project()}, expected)
