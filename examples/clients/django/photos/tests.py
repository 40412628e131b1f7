import os

from django.core.management import call_command
from django.db.models import Func, IntegerField
from django.test import TestCase, TransactionTestCase

from .models import Photo

SHARD = Func("id", function="shard_id_of", output_field=IntegerField())
EXPECTED_SHARD = int(os.environ["EXPECTED_SHARD"])


class Fixtures(TestCase):
    fixtures = ["photos"]

    def test_a_row_keeps_its_key_or_is_given_one(self) -> None:
        self.assertEqual(Photo.objects.get(caption="with a key").id, 396089939999989777)
        self.assertEqual(Photo.objects.annotate(shard=SHARD).get(caption="without a key").shard, EXPECTED_SHARD)


class Flushing(TransactionTestCase):
    reset_sequences = True

    def test_ids_go_on_rising_after_a_flush(self) -> None:
        before = Photo.objects.create(caption="before")
        call_command("flush", interactive=False)
        after = Photo.objects.create(caption="after")
        self.assertGreater(after.id, before.id)
        self.assertEqual(Photo.objects.annotate(shard=SHARD).get().shard, EXPECTED_SHARD)
