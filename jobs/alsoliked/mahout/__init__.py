"""Mahout 0.13's `recommenditembased` and `itemsimilarity`: its flags in, its files out. The maths is in the recipes."""
