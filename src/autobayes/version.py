"""The version, in a module of its own, so that no module has to import the whole package."""

__version__ = "0.2.0"
