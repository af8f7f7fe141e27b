"""Item-based collaborative filtering: every user's recommendations and every item's neighbours."""

__version__ = "0.1.0"
