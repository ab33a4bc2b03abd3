"""`python -m run method=mssvdd` runs one experiment; `--help` lists the choices."""

from commonspace.cli.run import main

if __name__ == "__main__":
    main()
