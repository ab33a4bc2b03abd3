"""`python -m commonspace.pipeline STAGE`. Each stage imports only what it needs."""

import argparse
import sys
from importlib import import_module

from commonspace.pipeline.profile import Profile


def _run(stage: str, names: list[str], profile: Profile) -> None:
    if stage in ("download", "prepare"):
        getattr(import_module("commonspace.pipeline.data"), stage)(*names)
    elif stage == "evaluate":
        from commonspace.experiments.evaluation import Stage

        import_module(f"commonspace.studies.{names[0]}.evaluation").evaluate(Stage(profile, *names))
    else:
        getattr(import_module("commonspace.pipeline.publish"), stage)(profile, *names)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m commonspace.pipeline")
    stages = "download", "prepare", "evaluate", "report", "summarise", "tables"
    parser.add_argument("stage", choices=stages)
    parser.add_argument("names", nargs="*", help="a data set, or a family of methods and its part")
    parser.add_argument("--profile", help="by default the one in params.yaml")
    arguments = parser.parse_args()
    try:
        _run(arguments.stage, arguments.names, Profile.read(arguments.profile))
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
