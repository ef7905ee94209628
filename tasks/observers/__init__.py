"""The observers. To add one, write its class in a file here and list it in `registry.py`."""
