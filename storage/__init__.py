"""The cube on disk, the queries over it, and users' tables."""
