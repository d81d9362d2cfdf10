"""This lets `python -m betimes` run the command."""

from betimes.cli import main

if __name__ == "__main__":
    main()
