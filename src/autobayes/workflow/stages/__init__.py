"""The declarations of the stages. A rule of the same name is in the file of the module's name."""
