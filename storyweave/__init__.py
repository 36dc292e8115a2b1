"""Storylines from a stream of dated news articles or posts."""

from pathlib import Path

# In a checkout the subpackages lie beside this folder, and Python started there finds this copy first.
_checkout = Path(__file__).resolve().parent.parent
if (_checkout / "sampler" / "__init__.py").exists() and (_checkout / "pyproject.toml").exists():
    __path__.append(str(_checkout))
