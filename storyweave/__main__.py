"""`python -m storyweave`."""

from storyweave.cli import main

raise SystemExit(main())
