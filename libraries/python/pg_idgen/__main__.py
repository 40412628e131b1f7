import sys
from argparse import ArgumentParser

from . import sql


def main() -> None:
    parser: ArgumentParser = ArgumentParser("python -m pg_idgen", description="Prints a script of the portable edition.")
    parser.add_argument("command", choices=["sql"])
    options = parser.add_mutually_exclusive_group()
    options.add_argument(
        "--core", dest="script", action="store_const", const=sql.core, help="only the generators and the decoders"
    )
    options.add_argument(
        "--uninstall", dest="script", action="store_const", const=sql.uninstall, help="the script that removes either"
    )
    parser.set_defaults(script=sql.portable)
    sys.stdout.write(parser.parse_args().script)


main()
