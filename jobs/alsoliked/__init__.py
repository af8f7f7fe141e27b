"""Item-based collaborative filtering: every user's recommendations and every item's neighbours."""
