"""Run against the installed package, since only that has the scripts."""

import json
import re
import subprocess
import sys
import unittest
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

import pg_idgen
from pg_idgen import sql

REPOSITORY = Path(__file__).parents[3]
UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
MILLISECOND = timedelta(milliseconds=1)


def decode(id, layout):
    created_at, *fields = pg_idgen.decode(id, layout)
    assert not id.isdecimal() or pg_idgen.decode(int(id), layout) == (created_at, *fields)
    return [(created_at - UNIX_EPOCH) / MILLISECOND, *fields]


def parse_prefixed_id(prefix, text):
    id = pg_idgen.parse_prefixed_id(prefix, text)
    return None if id is None else str(id)


CALLS = {
    "decode": decode,
    "minId": lambda unix_ms, layout: str(pg_idgen.min_id(UNIX_EPOCH + unix_ms * MILLISECOND, layout)),
    "prefixedId": pg_idgen.prefixed_id,
    "parsePrefixedId": parse_prefixed_id,
}


class Library(unittest.TestCase):
    def test_it_gives_what_the_extension_gives(self):
        lines = (REPOSITORY / "libraries/vectors.jsonl").read_text(encoding="utf-8").splitlines()
        self.assertGreater(len(lines), 200)
        for line in lines:
            vector = json.loads(line)
            with self.subTest(line):
                if "fails" in vector:
                    cause = re.escape(vector.get("cause", ""))
                    self.assertRaisesRegex(ValueError, cause, CALLS[vector["call"]], *vector["with"])
                else:
                    self.assertEqual(CALLS[vector["call"]](*vector["with"]), vector["gives"])

    def test_what_could_give_a_wrong_answer_is_refused(self):
        self.assertRaisesRegex(TypeError, "rounded", pg_idgen.decode, 396089939999989777.0)
        self.assertRaisesRegex(ValueError, "name its layout", pg_idgen.decode, 2**53 - 1)
        self.assertEqual(pg_idgen.decode(42, "idgen").sequence, 42)
        self.assertRaisesRegex(TypeError, "not True", pg_idgen.decode, True)
        self.assertRaisesRegex(TypeError, "a layout", pg_idgen.decode, 5, None)
        for id in ["", "1_000", "٤٠", "1e3"]:
            self.assertRaisesRegex(ValueError, "invalid ID", pg_idgen.decode, id)
        self.assertRaisesRegex(ValueError, "position 1", pg_idgen.prefixed_id, "usr", "photo_0TG5xVquwLp")
        self.assertRaisesRegex(ValueError, "time zone", pg_idgen.min_id, UNIX_EPOCH.replace(tzinfo=None))
        self.assertRaisesRegex(TypeError, "datetime", pg_idgen.min_id, date(2026, 1, 1))
        self.assertRaisesRegex(ValueError, "later than", pg_idgen.decode, 2**53 - 1, "js53, unit=1s")
        self.assertIsNone(pg_idgen.parse_prefixed_id("usr", None))

    def test_it_carries_and_prints_the_current_scripts(self):
        for name, options in [("portable", []), ("core", ["--core"]), ("uninstall", ["--uninstall"])]:
            script = (REPOSITORY / f"dist/idgen-{name}.sql").read_text(encoding="utf-8")
            printed = subprocess.check_output([sys.executable, "-I", "-m", "pg_idgen", "sql", *options], text=True)
            self.assertTrue(getattr(sql, name) == script == printed, name)
