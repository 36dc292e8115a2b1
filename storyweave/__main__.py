"""`python -m storyweave`."""

from storyweave.cli import program

raise SystemExit(program())
