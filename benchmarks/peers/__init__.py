"""Other ways to find storylines, to measure storyweave against. docs/peers.md describes them."""
