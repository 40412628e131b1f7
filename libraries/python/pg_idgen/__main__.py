import os
import sys
from argparse import ArgumentParser, Namespace

from . import Decoded, decode, sql


def parse_arguments() -> Namespace:
    parser: ArgumentParser = ArgumentParser("python -m pg_idgen")
    commands = parser.add_subparsers(dest="command", required=True)
    printing: ArgumentParser = commands.add_parser("sql", help="print the script of the portable edition")
    options = printing.add_mutually_exclusive_group()
    options.add_argument(
        "--core", dest="script", action="store_const", const=sql.core, help="only the generators and the decoders"
    )
    options.add_argument(
        "--uninstall", dest="script", action="store_const", const=sql.uninstall, help="the script that removes either"
    )
    printing.set_defaults(script=sql.portable)
    decoding: ArgumentParser = commands.add_parser("decode", help="print an ID's fields")
    decoding.add_argument("id")
    decoding.add_argument("layout", nargs="?")
    return parser.parse_args()


def describe(id: str, layout: str | None) -> str:
    decoded: Decoded = decode(id) if layout is None else decode(id, layout)
    time: str = decoded.created_at.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    fields: dict[str, object] = decoded._asdict() | {"created_at": time}
    return "".join(f"{name}: {value}\n" for name, value in fields.items() if value is not None)


def main() -> None:
    arguments: Namespace = parse_arguments()
    try:
        text: str = arguments.script if arguments.command == "sql" else describe(arguments.id, arguments.layout)
        print(text, end="", flush=True)
    except ValueError as error:
        sys.exit(f"pg-idgen: {error}")
    except BrokenPipeError:
        # A reader such as head has closed the pipe, which Python would try to flush again as it exits.
        os._exit(0)


main()
