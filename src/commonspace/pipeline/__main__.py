"""`python -m commonspace.pipeline STAGE`. Each stage is a module, imported only when it runs."""

import argparse
import sys
from importlib import import_module

from commonspace.core.garbage import collect_garbage_rarely
from commonspace.core.streams import escape_unencodable_output
from commonspace.pipeline.profile import Profile

STAGES = ("download", "prepare", "evaluate", "report", "summarise", "tables", "log")


def main() -> None:
    collect_garbage_rarely()
    escape_unencodable_output()
    parser = argparse.ArgumentParser(prog="python -m commonspace.pipeline")
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("names", nargs="*", help="a data set, or a family of methods and its part")
    parser.add_argument("--profile", help="by default the one in params.yaml")
    arguments = parser.parse_args()
    try:
        stage = import_module(f"commonspace.pipeline.{arguments.stage}")
        stage.run(Profile.read(arguments.profile), *arguments.names)
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("Interrupted. The stage goes on from here next time.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
