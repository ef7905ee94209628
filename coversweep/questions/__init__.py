"""Questions that combine the layers below: capacity searches, replays, rankings and sufficiency checks."""
